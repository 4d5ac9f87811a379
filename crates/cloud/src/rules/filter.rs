//! `firewall_blocks` and `no_route`: whether a filter lets a connection through, and thanks to which resources.

use std::ops::RangeInclusive;

use applywatch_model::{Arg, Code, Lookup};

use super::order::{Late, Timing};
use super::party::{Fit, Party};
use super::wording::{Blockage, Stop, unsure_part};
use super::{Trip, notice};
use crate::Judgement;
use crate::doubt::Doubt;
use crate::filter::{Attachment, Filter, Flow, Rule};
use crate::machine::Scope;

/// The ports from which some system or NAT opens connections.
const CLIENT_PORTS: RangeInclusive<u16> = 1024..=u16::MAX;

/// A rule that fits the connection to some degree.
struct Match<'a> {
    attachment: &'a Attachment,
    rule: &'a Rule,
    fit: Fit,
    timing: Timing,
}

impl Flow {
    pub(super) fn code(self) -> Code {
        if self == Self::Route { Code::NoRoute } else { Code::FirewallBlocks }
    }

    /// Whether a rule is, or may be, for this direction.
    pub(super) fn concerns(self, rule: &Rule) -> bool {
        rule.outbound != Some(self == Self::Inbound)
    }
}

/// An allowance counts if it has any of the ports, and a denial only if it has all.
pub(super) fn fit_ports(rule: &Rule, ports: &RangeInclusive<u16>) -> Fit {
    let (low, high) = if rule.allow { (ports.end(), ports.start()) } else { (ports.start(), ports.end()) };
    let has = |range: &RangeInclusive<u16>| range.start() <= low && high <= range.end();
    rule.ports.as_ref().map_or(Fit::Unsure, |ranges| Fit::of(ranges.iter().any(has)))
}

impl Trip<'_> {
    /// Reports a filter that stops the connection, and returns what it needs that may come too late.
    pub(super) fn judge_filter(&self, filter: &Filter, party: Party, judgement: &mut Judgement) -> Option<Late> {
        let in_force = filter.attachments.iter().map(|attachment| self.timing(&attachment.by)).min();
        let in_force = if filter.optional { in_force.unwrap_or(Timing::After) } else { Timing::Before };
        if in_force == Timing::After || !self.meets(filter, party) {
            return None;
        }
        let Some(ports) = self.ports(filter.flow) else {
            notice(filter.flow.code(), "the connection's port is not known", judgement);
            return None;
        };
        let mut matches = self.matches(filter, party, &ports);
        let decides = |found: &Match| !found.rule.allow && found.fit == Fit::Yes && found.timing != Timing::After;
        let denial = matches.iter().position(decides).map(|position| matches.split_off(position).swap_remove(0));
        matches.retain(|found| found.rule.allow);
        // An allowance that comes with the filter itself is never too late for it.
        if matches.iter().any(|found| found.fit == Fit::Yes && found.timing <= in_force) {
            return None;
        }

        let mut doubts = self.filter_doubts(filter, &matches, denial.as_ref().map(|found| found.rule));
        if in_force.max(denial.as_ref().map_or(Timing::Before, |found| found.timing)) == Timing::Racing {
            doubts.push(Doubt::Caveat("the provisioner may connect before this takes effect".into()));
        }
        let best = matches.iter().min_by_key(|found| (found.fit != Fit::Yes, found.timing));
        let narrow: Vec<_> = matches.iter().filter(|found| found.fit == Fit::Narrow).collect();
        let late = best.filter(|found| found.timing > in_force).map(|found| {
            let mut doubts = doubts.clone();
            if narrow.iter().any(|other| other.timing < found.timing) {
                doubts.push(Doubt::Caveat("another rule lets some addresses through meanwhile".into()));
            }
            let role = if filter.flow == Flow::Route { "the route to the host" } else { "a firewall rule on the way" };
            self.late(found.rule.by.iter().chain(&found.attachment.by), role, doubts)
        });
        if best.is_some_and(|found| found.fit == Fit::Yes) {
            return late;
        }
        if let Some(Doubt::Blind(reason)) = doubts.iter().find(|doubt| doubt.is_blind()) {
            notice(filter.flow.code(), reason, judgement);
            return None;
        }
        let stop = if narrow.is_empty() {
            denial.as_ref().map_or(Stop::Unmatched, |found| Stop::Denied(found.rule))
        } else {
            doubts.push(Doubt::Caveat("applywatch never asks an outside service for this machine's address".into()));
            Stop::Narrow(narrow.iter().map(|found| found.rule).collect())
        };
        let culprit = narrow.first().copied().or(denial.as_ref()).map(|found| found.attachment);
        let group = &culprit.or(filter.attachments.first())?.group;
        let before = denial.as_ref().map(|found| found.rule.priority);
        let blockage = Blockage { filter, group, stop, party, ports, before };
        self.conclude(self.describe(&blockage), doubts, judgement);
        late
    }

    /// Whether the connection is known to pass through the filter.
    fn meets(&self, filter: &Filter, party: Party) -> bool {
        let own = self.end.address.site.subnet.key();
        match party {
            Party::Unseen => !filter.at_subnet && (filter.flow != Flow::Route || self.scope() == Scope::Public),
            Party::Machine(other) if filter.at_subnet && other.scope == Scope::Private => {
                other.site.subnet.key().is_some_and(|subnet| Some(subnet) != own)
            }
            _ => true,
        }
    }

    fn ports(&self, flow: Flow) -> Option<RangeInclusive<u16>> {
        let arg = self.arg(Arg::Port, Arg::BastionPort);
        let unknown = |arg| self.connection.get(arg) == Lookup::Unknown;
        let by_default = self.connection.get(arg) == Lookup::Unset;
        let port = self.connection.port(arg);
        match flow {
            Flow::Replies | Flow::Route => Some(CLIENT_PORTS),
            _ if unknown(arg) || (by_default && (unknown(Arg::Type) || unknown(Arg::Https))) => None,
            _ => Some(port..=port),
        }
    }

    /// The rules that could decide, in the order in which the cloud tries them.
    fn matches<'f>(&self, filter: &'f Filter, party: Party, ports: &RangeInclusive<u16>) -> Vec<Match<'f>> {
        let mut matches = Vec::new();
        for attachment in &filter.attachments {
            for rule in attachment.group.rules.iter().filter(|rule| filter.flow.concerns(rule)) {
                let by_port = fit_ports(rule, ports);
                if by_port == Fit::No {
                    continue;
                }
                let by_peer = rule.peers.iter().map(|peer| self.fit(peer, party)).max().unwrap_or(Fit::No);
                if by_peer != Fit::No {
                    let fit = if by_port == Fit::Unsure { Fit::Unsure } else { by_peer };
                    matches.push(Match {
                        attachment,
                        rule,
                        fit,
                        timing: self.timing(rule.by.iter().chain(&attachment.by)),
                    });
                }
            }
        }
        matches.sort_by_key(|found| (found.rule.priority, found.rule.allow));
        matches
    }

    fn filter_doubts(&self, filter: &Filter, allowances: &[Match], denial: Option<&Rule>) -> Vec<Doubt> {
        let mut doubts = filter.doubts.clone();
        if let Some(found) = allowances.iter().find(|found| found.fit == Fit::Unsure) {
            let part = unsure_part(found.rule, filter.flow);
            doubts.push(Doubt::Blind(format!("{part} may or may not let the connection through")));
        }
        let groups = filter.attachments.iter().map(|attachment| &attachment.group);
        doubts.extend(groups.clone().flat_map(|group| group.doubts.iter().cloned()));
        if filter.flow != Flow::Inbound {
            doubts.extend(groups.clone().filter_map(|group| group.outbound_doubt.clone()));
        }
        if matches!(filter.flow, Flow::Inbound | Flow::Outbound) {
            doubts.extend(self.if_assumed(&[Arg::Port, Arg::BastionPort, Arg::Type, Arg::Https]));
        }
        for group in groups.clone() {
            let rules = group.rules.iter().chain(group.elsewhere.iter().map(|(rule, _)| rule));
            let mut places = rules.map(|rule| &rule.place).chain([&group.place]);
            doubts.extend(places.find_map(|place| self.catalog.if_assumed(&place.resource)));
        }
        let places = groups.map(|group| &group.place).chain(denial.map(|rule| &rule.place));
        let mut owners = places.map(|place| &place.resource).chain([&self.end.machine.resource]);
        doubts.extend(owners.clone().find_map(|owner| self.catalog.if_stale(owner)));
        doubts.extend(owners.find_map(|owner| self.catalog.stranger(owner)));
        doubts
    }
}
