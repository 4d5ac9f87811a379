//! Works out whose attempt has ended. The core log's failures name a host at most, and its logins nothing at all.

use applywatch_model::time::SECOND;
use applywatch_model::{Arg, By, Endpoint, Hop, Millis, Origin, Outcome, Protocol, Stage};
use applywatch_terraform::core_log::Line;
use applywatch_terraform::failure::Failure;

use super::strays::is_name;
use super::visit::{Id, Progress, RETRY_SLACK, Visit};
use super::visits::Visits;
use crate::journal::Journal;

/// Forgetting an outcome only leaves an attempt open, and bounds the work of matching them.
const MOST_UNCLAIMED: usize = 64;

struct Ending {
    at: Millis,
    outcome: Outcome,
    /// The visits whose attempt it could be, in order.
    candidates: Vec<Id>,
}

/// Endings that several attempts could own.
#[derive(Default)]
pub struct Unclaimed {
    endings: Vec<Ending>,
    /// Logins that the stream has told of, and the core log has yet to.
    logins_owed: usize,
    /// When some target's port last answered Terraform.
    pub established_at: Millis,
}

impl Unclaimed {
    /// The visit is gone, and how its attempt ended is not known. Any ending that could be its own must go too,
    /// or it would fall to another.
    pub fn abandon(&mut self, id: Id) {
        self.endings.retain(|ending| !ending.candidates.contains(&id));
    }

    /// The ending of the visit's attempt has been taken out, so the rest belong to others.
    pub fn forget(&mut self, id: Id) {
        self.endings.retain_mut(|ending| {
            ending.candidates.retain(|&candidate| candidate != id);
            !ending.candidates.is_empty()
        });
    }

    /// The stream says that this visit logged in, before or after the core log says that someone did.
    pub fn claim_login(&mut self, id: Id) {
        match self.endings.iter().position(|it| it.outcome == Outcome::Connected && it.candidates.contains(&id)) {
            Some(place) => drop(self.endings.remove(place)),
            None => self.logins_owed += 1,
        }
    }

    pub fn lists(&self, id: Id) -> bool {
        self.endings.iter().any(|ending| ending.candidates.contains(&id))
    }

    /// Takes out logins, or failures, that, being as many as their candidates, account for all of them.
    fn take_full_set(&mut self) -> Option<(Vec<Id>, Vec<Ending>)> {
        let is_login = |ending: &Ending| ending.outcome == Outcome::Connected;
        let within = |inner: &Ending, login: bool, outer: &[Id]| {
            is_login(inner) == login && inner.candidates.iter().all(|id| outer.binary_search(id).is_ok())
        };
        let full = |it: &&Ending| {
            self.endings.iter().filter(|other| within(other, is_login(it), &it.candidates)).count()
                >= it.candidates.len()
        };
        let found = self.endings.iter().filter(|it| it.candidates.len() <= self.endings.len()).find(full)?;
        let (login, owners) = (is_login(found), found.candidates.clone());
        let endings = self.endings.extract_if(.., |ending| within(ending, login, &owners)).collect();
        Some((owners, endings))
    }
}

/// Whether a failure could be this visit's.
fn explains(failure: &Failure, visit: &Visit) -> bool {
    let Outcome::Failed { hop, stage, ref message, .. } = failure.outcome else { return false };
    let wordings = [("\"https://", Protocol::WinrmHttps), ("\"http://", Protocol::WinrmHttp), ("ssh: ", Protocol::Ssh)];
    if wordings.iter().any(|&(words, protocol)| message.contains(words) && protocol != visit.connection.protocol()) {
        return false;
    }
    let named = |endpoint: Option<&Endpoint>| {
        endpoint.is_none_or(|endpoint| {
            // A failure to dial names the address that a name resolved to.
            let resolved = stage == Stage::Port && is_name(endpoint);
            failure.port.is_none_or(|port| port == endpoint.port)
                && failure.host.as_deref().is_none_or(|host| resolved || Endpoint::bare(host) == endpoint.host)
        })
    };
    let user = visit.connection.user(Arg::User).filter(|_| visit.resource().is_some());
    match hop {
        Hop::Proxy => visit.goes_through(Arg::ProxyHost) && named(visit.first_hop.as_ref()),
        Hop::Bastion => {
            visit.goes_through(Arg::BastionHost)
                && (visit.goes_through(Arg::ProxyHost) || named(visit.first_hop.as_ref()))
        }
        Hop::Target if stage <= Stage::Port && failure.host.is_none() => !visit.is_direct(),
        Hop::Target if stage <= Stage::Port && !visit.is_direct() => {
            visit.goes_through(Arg::ProxyHost) && (named(visit.first_hop.as_ref()) || named(visit.endpoint.as_ref()))
        }
        Hop::Target => {
            named(visit.endpoint.as_ref())
                && failure.user.as_deref().zip(user).is_none_or(|(theirs, ours)| theirs == ours)
        }
    }
}

impl Visits {
    pub fn read_core(&mut self, journal: &mut Journal, at: Millis, line: Line) {
        // One that is due to dial may have had its line taken for that of another at the same host.
        let dialling = |it: &Visit| {
            it.progress == Progress::Waiting
                && (it.dialling.since.is_some() || (it.is_due_to_dial(at) && it.knows_host()))
        };
        let ssh = |it: &Visit| it.connection.protocol() == Protocol::Ssh;
        let (outcome, mut candidates) = match line {
            Line::Dialling(endpoint) => return self.dialled(journal, at, &endpoint),
            Line::Forwarding { bastion, target } => return self.forwarding(at, &bastion, &target),
            Line::Established => return self.unclaimed.established_at = at,
            Line::LoggedIn if self.unclaimed.logins_owed > 0 => return self.unclaimed.logins_owed -= 1,
            Line::LoggedIn => {
                // So may one whose host is unknown, and for which no stray stands.
                let untraced = |id: Id, it: &Visit| {
                    it.progress == Progress::Waiting && !it.knows_host() && self.strays_of(id).next().is_none()
                };
                let candidates = self.all.iter().filter(|&(&id, it)| ssh(it) && (dialling(it) || untraced(id, it)));
                (Outcome::Connected, candidates.map(|(&id, _)| id).collect())
            }
            Line::Failed(failure) => {
                // The core log does not say when an attempt over WinRM begins.
                let trying = |it: &Visit| dialling(it) || (it.progress == Progress::Waiting && !ssh(it));
                let candidates = self.matching(|it| trying(it) && explains(&failure, it));
                (failure.outcome, candidates)
            }
        };
        // Direct attempts at one host meet the same closed port, so the oldest will do.
        let same_way = |id: &Id| self.all[id].is_direct() && self.all[id].endpoint == self.all[&candidates[0]].endpoint;
        if matches!(outcome, Outcome::Failed { stage: Stage::Dns | Stage::Port, .. }) && candidates.iter().all(same_way)
        {
            candidates =
                candidates.into_iter().min_by_key(|id| self.all[id].dialling.since.unwrap_or(at)).into_iter().collect();
        }
        if !candidates.is_empty() {
            // Any of them may have stopped waiting for its bastion.
            for &id in &candidates {
                self.get(id).dialling.forwarded_at = None;
            }
            let endings = &mut self.unclaimed.endings;
            // Counting needs each ending to be another visit's, and one visit fails once a second at most.
            endings.retain(|it| it.outcome == Outcome::Connected || at < it.at + SECOND - RETRY_SLACK);
            endings.drain(..endings.len().saturating_sub(MOST_UNCLAIMED));
            endings.push(Ending { at, outcome, candidates });
            self.claim(journal);
        }
    }

    fn forwarding(&mut self, at: Millis, bastion: &Endpoint, target: &Endpoint) {
        let through = |it: &Visit| it.goes_through(Arg::BastionHost) || !it.connection.complete;
        let fits = |it: &Visit| {
            it.goes_through(Arg::ProxyHost)
                || !it.goes_through(Arg::BastionHost)
                || it.first_hop.as_ref().is_none_or(|hop| hop == bastion)
        };
        let unforwarded = |it: &Visit| it.dialling.since.is_some() && it.dialling.forwarded_at.is_none();
        let fitting = self.matching(|it| unforwarded(it) && it.is_at(target) && through(it) && fits(it));
        let sure = fitting.iter().all(|&id| !self.unclaimed.lists(id) && self.all[&id].probing.looked_at.is_none());
        if let Some(&id) = fitting.first() {
            let visit = self.get(id);
            visit.dialling.forwarded_at = Some(at).filter(|_| sure);
            visit.learn(Arg::BastionHost, &bastion.host, Origin::CoreLog);
            visit.learn(Arg::BastionPort, &bastion.port.to_string(), Origin::CoreLog);
        }
        self.hosts.entry(bastion.clone()).or_default().answered = true;
    }

    /// One of these visits, whose attempts were thought to be under way, has begun another. How the last one
    /// ended is left to a probe.
    pub(super) fn retried(&mut self, visits: &[Id], at: Millis) {
        for &id in visits {
            self.unclaimed.abandon(id);
            let visit = self.get(id);
            visit.raise_doubt();
            if visits.len() == 1 {
                visit.end_dial_in_failure(at);
                visit.dialling.since = Some(at);
            }
        }
        if let Some(hop) = visits.first().and_then(|id| self.all[id].first_hop.clone()) {
            self.hosts.entry(hop).or_default().count(at, By::Terraform);
        }
    }

    /// Records the endings whose owners are now certain.
    pub fn claim(&mut self, journal: &mut Journal) {
        while let Some((owners, endings)) = self.unclaimed.take_full_set() {
            let kind = |outcome: &Outcome| match outcome {
                Outcome::Failed { hop, fault, .. } => Some((*hop, fault.clone())),
                _ => None,
            };
            let alike = endings.iter().all(|ending| kind(&ending.outcome) == kind(&endings[0].outcome));
            for (id, Ending { at, outcome, .. }) in owners.into_iter().zip(endings) {
                if alike {
                    self.end_dial(journal, id, at, outcome);
                } else {
                    self.unclaimed.forget(id);
                    self.get(id).end_dial_in_failure(at);
                    self.get(id).raise_doubt();
                }
            }
        }
    }
}
