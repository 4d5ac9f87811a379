//! Decides when to probe, and takes in what the probes saw. Terraform's own attempts are free evidence and come
//! first, so a healthy host is seldom probed at all.

use std::collections::HashMap;

use applywatch_model::time::SECOND;
use applywatch_model::{Arg, Attempt, Connection, Endpoint, Fault, Hop, Millis, Origin, Outcome, Stage};
use applywatch_probe::Login;

use super::budget::{Host, expected};
use super::visit::{Id, Owner, Progress, Sibling, Visit};
use super::visits::Visits;
use crate::journal::Journal;

/// How long Terraform's first attempt is left to itself, before the host has answered and after.
const HEAD_START: Millis = 200;
const ANSWERED_HEAD_START: Millis = 700;
const SILENT_INTERVAL: Millis = SECOND;
const ANSWERED_INTERVAL: Millis = 5 * SECOND;
const SIBLING_INTERVAL: Millis = 30 * SECOND;
/// What the findings call silent.
const SILENCE: Millis = 2 * SECOND;
/// At one host. More would eat into sshd's `MaxStartups`.
const MOST_AT_ONCE: usize = 2;

pub struct Probe {
    pub visit: Id,
    pub connection: Connection,
    pub login: Login,
    pub aim: Aim,
}

pub enum Aim {
    Target {
        first_hop: Endpoint,
        direct: bool,
    },
    /// Another address of the same machine, as attribute and value.
    Sibling((String, String)),
}

/// Terraform's load on one host.
#[derive(Default)]
struct Load {
    /// Without its retries, and with them.
    expected: [Vec<Millis>; 2],
    dialling: usize,
}

impl Visit {
    /// Whether a probe could tell something new.
    fn is_open_question(&self) -> bool {
        let unowned = matches!(&self.owner, Owner::OneOf { candidates, .. } if candidates.is_empty());
        // Past the handshake only another login would tell more.
        let falls_short = self.failing_at().is_some_and(|stage| (Stage::Dns..Stage::HostKey).contains(&stage));
        let watched = matches!(self.progress, Progress::Local | Progress::Waiting | Progress::GaveUp);
        let unseen = self.last.is_none() && self.progress != Progress::GaveUp;
        watched
            && !unowned
            && self.endpoint.is_some()
            && !self.probing.busy
            && (unseen || self.probing.doubt || falls_short)
    }

    /// Terraform's first attempt is under way, and only its sockets can say whether the host has answered.
    pub fn awaits_first_word(&self) -> bool {
        self.progress == Progress::Waiting && self.last.is_none() && !self.probing.doubt
    }

    fn is_due(&self, host: &Host, load: &Load, now: Millis, sockets_at: Option<Millis>) -> bool {
        if self.awaits_first_word() {
            let head_start = if host.answered { ANSWERED_HEAD_START } else { HEAD_START };
            if now < self.started_at + head_start
                || (!host.answered && sockets_at.is_some_and(|at| at < self.started_at + HEAD_START / 2))
            {
                return false;
            }
        }
        let rested = |interval| host.probes_running == 0 && host.probed_at.is_none_or(|at| at + interval <= now);
        if !host.answered {
            rested(SILENT_INTERVAL)
        } else if self.last.is_none() || self.probing.doubt {
            // Terraform is failing there already, so one look can cost it one retry at most.
            let spare = self.probing.doubt && !host.spare_look_spent;
            host.probes_running < MOST_AT_ONCE
                && (spare || host.is_unlimited(now, load.dialling) || host.has_room(now, &load.expected[0]))
        } else {
            rested(ANSWERED_INTERVAL) && host.has_room(now, &load.expected[1])
        }
    }

    fn login(&self, dials_logged: bool) -> Login {
        // Terraform will say how its login went, unless it could not be told from another's.
        let told =
            dials_logged && self.progress == Progress::Waiting && (self.last.is_some() || self.dialling.failures == 0);
        match (self.resource().is_none() || self.probing.login_failed || told, self.probing.doubt) {
            (false, _) => Login::Always,
            (true, true) => Login::AskMethods,
            (true, false) => Login::Never,
        }
    }

    fn is_silent(&self) -> bool {
        matches!(self.last.as_ref().and_then(Attempt::fault), Some((Hop::Target, Fault::Silent | Fault::Unreachable)))
    }
}

impl Visits {
    /// At most `slots` probes to start now, the longest overdue first. `sockets_at` is when Terraform's sockets
    /// were last read, if they can be.
    pub fn due_probes(&mut self, now: Millis, slots: usize, sockets_at: Option<Millis>) -> Vec<Probe> {
        let mut open = self.matching(Visit::is_open_question);
        if open.is_empty() || slots == 0 {
            return Vec::new();
        }
        let mut loads: HashMap<Endpoint, Load> = HashMap::new();
        for visit in self.all.values() {
            if let Some(hop) =
                visit.first_hop.as_ref().filter(|hop| self.hosts.get(hop).is_some_and(|host| host.answered))
            {
                let load = loads.entry(hop.clone()).or_default();
                load.dialling += usize::from(visit.dialling.since.is_some());
                for (times, retries) in load.expected.iter_mut().zip([false, true]) {
                    times.extend(expected(visit, now, retries));
                }
            }
        }
        open.sort_by_key(|id| self.all[id].probing.looked_at);
        let mut probes = Vec::new();
        for id in open {
            if probes.len() == slots {
                break;
            }
            let Some((visit, hop)) = self.all.get_mut(&id).and_then(|it| it.first_hop.clone().map(|hop| (it, hop)))
            else {
                continue;
            };
            let host = self.hosts.entry(hop.clone()).or_default();
            if visit.is_due(host, loads.get(&hop).unwrap_or(&Load::default()), now, sockets_at) {
                let aim = Aim::Target { first_hop: hop, direct: visit.is_direct() };
                probes.push(Probe {
                    visit: id,
                    connection: visit.connection.clone(),
                    login: visit.login(self.dials_logged),
                    aim,
                });
                host.spare_look_spent |= visit.probing.doubt;
                (host.probes_running, host.probed_at) = (host.probes_running + 1, Some(now));
                (visit.probing.busy, visit.probing.doubt, visit.probing.looked_at) = (true, false, Some(now));
            }
        }
        probes
    }

    /// Probes, without credentials, of the other addresses of machines whose target is silent.
    pub fn sibling_probes(
        &mut self,
        now: Millis,
        mut siblings: impl FnMut(usize, &str) -> Vec<(String, String)>,
    ) -> Vec<Probe> {
        let mut probes = Vec::new();
        for (&id, visit) in &mut self.all {
            let tried = visit.siblings.probed_at.map_or(visit.siblings.sought, |at| at + SIBLING_INTERVAL > now);
            if tried
                || visit.progress != Progress::Waiting
                || visit.siblings.found.is_some()
                || !visit.is_silent()
                || !visit.is_direct()
            {
                continue;
            }
            let Some((resource, endpoint)) = visit.resource().zip(visit.endpoint.as_ref()) else { continue };
            for address in siblings(resource, &endpoint.host) {
                visit.siblings.probed_at = Some(now);
                let mut connection = visit.connection.clone();
                connection.settings.retain(|arg, _| matches!(arg, Arg::Type | Arg::Port | Arg::Https | Arg::Insecure));
                connection.learn(Arg::Host, &address.1, Origin::State);
                probes.push(Probe { visit: id, connection, login: Login::Never, aim: Aim::Sibling(address) });
            }
            visit.siblings.sought = true;
        }
        probes
    }

    /// The running probes have been abandoned, and others may start at once.
    pub fn forget_probes(&mut self) {
        self.all.values_mut().for_each(|visit| visit.probing.busy = false);
        self.hosts.values_mut().for_each(|host| (host.probes_running, host.probed_at) = (0, None));
    }

    pub fn probed(&mut self, journal: &mut Journal, id: Id, aim: Aim, attempt: &Attempt) {
        let (first_hop, direct) = match aim {
            Aim::Target { first_hop, direct } => (first_hop, direct),
            Aim::Sibling(address) => {
                if let Some((visit, answered_at)) =
                    self.all.get_mut(&id).zip(attempt.passed(Hop::Target, Stage::Banner))
                {
                    visit.siblings.found.get_or_insert(Sibling { address, answered_at, confirmed: false });
                }
                return;
            }
        };
        let host = self.hosts.entry(first_hop.clone()).or_default();
        host.probes_running -= 1;
        host.note(attempt, direct);
        self.all.entry(id).and_modify(|visit| visit.probing.busy = false);
        // What happens before the port opens is the same for all who go that way.
        let shared = matches!(attempt.outcome, Outcome::Failed { stage: Stage::Dns | Stage::Port, .. });
        let there = |it: &Visit| {
            it.first_hop.as_ref() == Some(&first_hop)
                && it.endpoint.as_ref().is_some_and(|to| (to.host.as_str(), to.port) == (&attempt.host, attempt.port))
        };
        let outdated = |it: &Visit| {
            attempt.fault().is_some() && !matches!(it.progress, Progress::Local | Progress::Waiting | Progress::GaveUp)
        };
        let hearers = self.all.iter().filter(|&(&other, it)| {
            (other == id || (shared && it.started_at <= attempt.started_at)) && there(it) && !outdated(it)
        });
        for id in hearers.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.record(journal, id, attempt.clone());
            let visit = self.get(id);
            let silent = visit.is_silent();
            if let Some(sibling) = &mut visit.siblings.found {
                // An unanswered dial is repeated every second.
                sibling.confirmed = silent && attempt.ended_at >= sibling.answered_at + SILENT_INTERVAL * 3 / 2;
            }
        }
    }

    /// A probe through a bastion spends the bastion's budget, so Terraform's own wait there serves as evidence.
    pub fn note_silence_behind_bastions(&mut self, journal: &mut Journal, now: Millis) {
        let established_at = self.unclaimed.established_at;
        let hanging =
            |it: &Visit| it.dialling.forwarded_at.is_some_and(|at| established_at < at && at + SILENCE <= now);
        for id in self.matching(|it| hanging(it) && !it.is_silent()) {
            let message = "the bastion has had no answer from the target".to_owned();
            let attempt = self.all[&id]
                .attempt(now, Outcome::Failed { hop: Hop::Target, stage: Stage::Port, fault: Fault::Silent, message });
            self.record(journal, id, attempt);
        }
    }
}
