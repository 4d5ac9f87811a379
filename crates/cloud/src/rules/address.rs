//! `no_public_address`: whether the host has its address at all, and whether the hop's start can reach such a one.

use applywatch_model::{Arg, Code, address};

use super::order::{Late, Timing};
use super::{Origin, Trip, draft};
use crate::doubt::Doubt;
use crate::filter::{Filter, Flow};
use crate::fix::{self, Fix};
use crate::machine::{Absence, Address, Machine, Name, Scope, Supply};
use crate::read::{Id, Items, Place};
use crate::{Judgement, range};

const ROLE: &str = "the host's address";

/// A caveat if a route leads, or may lead, to a transit gateway, a peering, a VPN or an appliance.
fn onward_route(routes: &Filter) -> Option<Doubt> {
    let tables = || routes.attachments.iter().map(|attachment| &attachment.group);
    if let Some(route) = tables().flat_map(|table| &table.rules).find(|route| route.ports.is_none()) {
        let owner = &route.place.resource;
        return Some(Doubt::Caveat(format!("{owner} has a route to another network, which may lead to this machine")));
    }
    let mut doubts = routes.doubts.iter().chain(tables().flat_map(|table| &table.doubts));
    doubts.any(Doubt::is_blind).then(|| Doubt::Caveat("not every route of the host's subnet is known".into()))
}

impl Trip<'_> {
    /// Reports an address that cannot work, and returns the attachment that may come too late.
    pub(super) fn judge_address(&self, judgement: &mut Judgement) -> Option<Late> {
        match (self.scope(), self.origin) {
            (Scope::Private, Origin::Here) => self.judge_private(judgement),
            (Scope::Private, Origin::Bastion(bastion)) => self.judge_neighbours(bastion, judgement),
            _ => {}
        }
        // Terraform reads a new machine's attributes once, before anything is attached to it.
        let fresh = self.catalog.is_new(&self.end.machine.resource);
        let successor = self.end.machine.addresses.iter().find_map(|other| match &other.supply {
            Supply::Attached(by) if (other.scope, other.v6) == (self.end.address.scope, self.end.address.v6) => {
                Some((other.names.first()?, by))
            }
            _ => None,
        });
        match (&self.end.address.supply, successor) {
            (Supply::Attached(by), _) => return Some(self.late([by], ROLE, Vec::new())),
            (Supply::Absent(absence), _) if self.end.name.text.is_some() && !absence.despite_value => {}
            (Supply::Absent(absence), None) => self.report_absent(absence, judgement),
            (Supply::Absent(_), Some((_, by))) if self.timing([by]) == Timing::After => {
                return Some(self.late([by], ROLE, Vec::new()));
            }
            (Supply::Absent(_) | Supply::Interim, Some((name, by))) if fresh && self.timing([by]) != Timing::After => {
                self.report_stale(name, by, judgement);
            }
            _ => {}
        }
        None
    }

    fn host_arg(&self) -> Arg {
        self.arg(Arg::Host, Arg::BastionHost)
    }

    fn use_instead(&self, name: &Name) -> String {
        let own = *name.resource == *self.waiter;
        let value = if own {
            format!("self.{}", name.attribute)
        } else {
            fix::reference(&name.resource, &name.attribute, self.waiter)
        };
        format!("{} = {value}", self.host_arg())
    }

    fn report_absent(&self, absence: &Absence, judgement: &mut Judgement) {
        let mut doubts = absence.doubts.clone();
        doubts.extend(self.catalog.stranger(&self.end.machine.resource));
        doubts.extend(self.catalog.node(&self.end.machine.resource).if_older("an address"));
        let finding = draft(Code::NoPublicAddress, absence.summary.clone(), absence.fix.clone());
        self.conclude(finding.source(self.source(&absence.place)), doubts, judgement);
    }

    fn report_stale(&self, successor: &Name, by: &Id, judgement: &mut Judgement) {
        let (attribute, by_block) = (&self.end.name.attribute, address::block(by));
        let summary = format!("The machine's {attribute} is read before {by_block} gives it another address.");
        let fix = Fix { advice: "Connect to the attached address.".into(), paste: self.use_instead(successor) };
        let finding = draft(Code::NoPublicAddress, summary, fix).source(self.connection.source_of(self.host_arg()));
        let doubt = Doubt::Caveat("a later run, which reads the attribute again, gets the attached address".into());
        self.conclude(finding, vec![doubt], judgement);
    }

    fn judge_private(&self, judgement: &mut Judgement) {
        let Address { site, .. } = self.end.address;
        let range = self.end.address.range();
        if range.is_some_and(|range| self.is_near(&range)) {
            return;
        }
        let mut doubts = self.joins(self.end.machine, self.end.address);
        if !doubts.is_empty() && site.nearby.iter().any(|nearby| self.is_near(nearby)) {
            return;
        }
        match range {
            // A company can route its own public ranges privately.
            Some(range) if !range::is_private(&range) => {
                doubts.push(Doubt::Caveat(format!("{range} is a public range")));
            }
            Some(_) => {}
            None if doubts.is_empty() => doubts.push(Doubt::Caveat("the range of the address is not known yet".into())),
            None => doubts.push(Doubt::Blind("it is private, and in which range is not known yet".into())),
        }
        let own = address::block(&self.end.machine.resource);
        let may_tunnel =
            |block: &str| block != own && (self.machine_blocks.contains(block) || self.catalog.has_provisioners(block));
        let tunnel = self.catalog.graph().ancestor(&address::block(self.waiter), may_tunnel);
        doubts.extend(tunnel.map(|block| Doubt::Caveat(format!("{block} comes first, and may bring up a VPN"))));
        let node = self.catalog.node(&self.end.machine.resource);
        if self.end.machine.login.scripts.iter().any(|script| !node.written(script).is_unset()) {
            doubts.push(Doubt::Caveat(format!("the boot script of {own} may bring up a VPN")));
        }
        let network = site.network.ours().map(|network| format!(" in {network}")).unwrap_or_default();
        let summary =
            format!("The host is a private address{network}, with no bastion and no route from this machine.");
        let place = range.map_or_else(|| "the host's network".to_owned(), |range| range.to_string());
        let finding = draft(
            Code::NoPublicAddress,
            summary,
            self.another_way("Go through a bastion or a VPN into the host's network"),
        )
        .evidence(format!("No interface or specific route of this machine leads to {place}."))
        .source(self.connection.source_of(self.host_arg()));
        self.conclude(finding, doubts, judgement);
    }

    /// Advice for a private address that is out of reach, with the public one as an alternative if there is one.
    fn another_way(&self, remedy: &str) -> Fix {
        let usable = |other: &&Address| {
            matches!(other.scope, Scope::Public | Scope::External)
                && !other.v6
                && !matches!(other.supply, Supply::Absent(_))
        };
        let public = self.end.machine.addresses.iter().rev().filter(usable).find_map(|other| other.names.first());
        match public {
            Some(name) => {
                Fix { advice: format!("{remedy}, or connect to its public address."), paste: self.use_instead(name) }
            }
            None => Fix {
                advice: format!("{remedy}, or give it a public address."),
                paste: "bastion_host = var.bastion_host".into(),
            },
        }
    }

    /// The ways in which an address's network may be joined to others.
    fn joins(&self, machine: &Machine, address: &Address) -> Vec<Doubt> {
        let Some(network) = address.site.network.ours() else {
            return vec![Doubt::Caveat("the network is managed elsewhere, and may be joined to this machine's".into())];
        };
        let strangers = [Some(network), address.site.subnet.ours()].into_iter().flatten();
        let strangers = strangers.filter_map(|part| self.catalog.stranger(part));
        let beside = machine.addresses.iter().filter(|other| other.site.subnet == address.site.subnet);
        let onward = beside.flat_map(|other| &other.filters).filter(|it| it.flow == Flow::Route).find_map(onward_route);
        self.catalog.node(network).if_older("a peering or a VPN").into_iter().chain(strangers).chain(onward).collect()
    }

    /// Reports a bastion whose networks are all cut off from the host's.
    fn judge_neighbours(&self, bastion: &Machine, judgement: &mut Judgement) {
        let target = self.end.address;
        let mut inside = bastion.addresses.iter().filter(|own| own.scope == Scope::Private).peekable();
        let (Some(network), Some(own)) = (target.site.network.ours(), inside.peek().copied()) else { return };
        let apart = |own: &Address| own.site.network != target.site.network && self.joins(bastion, own).is_empty();
        let cut_off = self.joins(self.end.machine, target).is_empty() && inside.all(apart);
        let (Some(other), true) = (own.site.network.ours(), cut_off) else { return };
        let summary = format!("The bastion is in {other} and the host in {network}, and nothing joins the two.");
        let finding =
            draft(Code::NoRoute, summary, self.another_way("Use a bastion in the host's network, or peer the two"))
                .evidence(format!("bastion_host is an address of {}.", bastion.resource))
                .source(self.source(&Place { resource: bastion.resource.clone(), argument: None }));
        self.conclude(finding, vec![Doubt::Caveat("the bastion may run a VPN of its own".into())], judgement);
    }
}
