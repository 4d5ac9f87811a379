//! The rules over the cloud-neutral model. Each judges one hop of one connection.

mod address;
mod filter;
mod login;
mod order;
mod party;
mod wording;

use applywatch_config::ProvisionerConfig;
use applywatch_model::{Arg, Code, Connection, Finding, Hop, Source, Verdict};
use foldhash::HashSet;

use crate::doubt::Doubt;
use crate::filter::Flow;
use crate::fix::Fix;
use crate::machine::{Address, Machine, Name};
use crate::read::{Catalog, Place};
use crate::{Judgement, Progress, Vantage};
pub use login::Identities;
use party::Party;

/// The address that a hop leads to.
#[derive(Clone, Copy)]
pub struct End<'a> {
    pub machine: &'a Machine,
    pub address: &'a Address,
    pub name: &'a Name,
}

/// Where a hop starts.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Here,
    Bastion(&'a Machine),
    /// A proxy, or a bastion that the configuration does not describe.
    Unseen,
}

pub struct Trip<'a> {
    pub catalog: &'a Catalog<'a>,
    pub vantage: &'a Vantage,
    pub identities: &'a Identities,
    /// The blocks that declare machines.
    pub machine_blocks: &'a HashSet<String>,
    /// The instance that has the provisioner.
    pub waiter: &'a str,
    pub connection: &'a Connection,
    /// The provisioners that run before it.
    pub earlier: &'a [ProvisionerConfig],
    pub hop: Hop,
    pub origin: Origin<'a>,
    pub end: End<'a>,
}

impl Trip<'_> {
    pub fn judge_path(&self, judgement: &mut Judgement) {
        if matches!(self.origin, Origin::Bastion(bastion) if bastion.resource == self.end.machine.resource) {
            return;
        }
        let party = self.party();
        let mut late: Vec<_> = self.judge_address(judgement).into_iter().collect();
        for filter in self.end.address.filters.iter().filter(|filter| filter.flow != Flow::Outbound) {
            late.extend(self.judge_filter(filter, party, judgement));
        }
        if let Party::Machine(source) = party {
            for filter in source.filters.iter().filter(|filter| filter.flow == Flow::Outbound) {
                late.extend(self.judge_filter(filter, Party::Machine(self.end.address), judgement));
            }
        }
        self.judge_order(&late, judgement);
    }

    /// This hop's argument, of the target's and the bastion's.
    fn arg(&self, target: Arg, bastion: Arg) -> Arg {
        if self.hop == Hop::Bastion { bastion } else { target }
    }

    fn source(&self, place: &Place) -> Option<Source> {
        let source = |argument| self.catalog.evaluator.source(&place.resource, argument);
        source(place.argument).or_else(|| source(None))
    }

    /// Which address of which machine the host was taken to be.
    fn host_evidence(&self) -> String {
        let End { machine, name, .. } = self.end;
        let host = self.arg(Arg::Host, Arg::BastionHost);
        let owner =
            if name.resource == machine.resource { String::new() } else { format!(", for {}", machine.resource) };
        format!("{host} is {}.{}{owner}.", name.resource, name.attribute)
    }

    /// A caveat if one of these arguments of the connection is only assumed.
    fn if_assumed(&self, args: &[Arg]) -> Option<Doubt> {
        let origin = |arg| self.connection.settings.get(arg).map(|setting| setting.origin);
        self.catalog.assumption(args.iter().find(|arg| origin(arg) == Some(applywatch_model::Origin::Assumed))?)
    }

    /// Doubts that hang over every finding.
    fn general_doubts(&self) -> Vec<Doubt> {
        let config = self.catalog.evaluator.config();
        let stateless = (self.catalog.progress)(&self.end.machine.resource) == Progress::Unknown;
        let doubts = [
            (!config.is_complete()).then(|| Doubt::Blind("a part of the configuration could not be read".into())),
            self.catalog
                .assumes_variables
                .then(|| Doubt::Caveat("Terraform may have been given other variables".into())),
            self.earlier
                .iter()
                .any(ProvisionerConfig::may_act_locally)
                .then(|| Doubt::Caveat("a local-exec runs first, and may open the way".into())),
            stateless.then(|| Doubt::Caveat("without the state, it is not known what exists already".into())),
        ];
        doubts.into_iter().flatten().collect()
    }

    /// Reports a finding as far as the doubts allow.
    fn conclude(&self, mut finding: Finding, mut doubts: Vec<Doubt>, judgement: &mut Judgement) {
        doubts.extend(self.general_doubts());
        let bastion = if let Origin::Bastion(bastion) = self.origin { Some(&bastion.resource) } else { None };
        let mut ends = [&self.end.machine.resource, &self.end.name.resource].into_iter().chain(bastion);
        let about_login = matches!(finding.code, Code::KeyNotInstalled | Code::WrongUser);
        doubts.extend(ends.find_map(|end| self.catalog.if_unsettled(end, about_login)));
        for doubt in doubts {
            let line = match doubt {
                Doubt::Blind(reason) => return notice(finding.code, &reason, judgement),
                Doubt::Unseen(rules) => format!("Not seen: {rules}."),
                Doubt::Caveat(reason) => {
                    finding.verdict = Verdict::Likely;
                    format!("Not certain: {reason}.")
                }
            };
            if !finding.evidence.contains(&line) {
                finding.evidence.push(line);
            }
        }
        finding = finding.evidence(self.host_evidence()).hop(self.hop);
        let Some(first) = judgement.findings.iter_mut().find(|first| first.same_fault(&finding)) else {
            return judgement.findings.push(finding);
        };
        if finding.verdict > first.verdict {
            std::mem::swap(first, &mut finding);
        }
        first.evidence.push(format!("Also: {}", finding.summary));
    }
}

/// A finding that is `certain` until a doubt says otherwise.
fn draft(code: Code, summary: String, fix: Fix) -> Finding {
    Finding::new(code, Verdict::Certain, summary, fix.advice).paste(fix.paste)
}

fn notice(code: Code, reason: &str, judgement: &mut Judgement) {
    let subject = match code {
        Code::FirewallBlocks => "Firewall rules are",
        Code::NoRoute => "Routes are",
        Code::NoPublicAddress => "The host's address is",
        Code::KeyNotInstalled | Code::WrongUser => "The login is",
        _ => "The order of the path's resources is",
    };
    let text = format!("{subject} not judged in full: {reason}.");
    if !judgement.notices.contains(&text) {
        judgement.notices.push(text);
    }
}
