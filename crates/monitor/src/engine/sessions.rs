//! The sessions of a run: opened and closed by the stream, and recorded as targets and attempts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use applywatch_model::rules::needs_a_look;
use applywatch_model::time::SECOND;
use applywatch_model::{Action, Arg, Attempt, By, Endpoint, Hop, Kind, Millis, Origin, Outcome, Protocol, Stage};
use applywatch_terraform::banner::Said;
use applywatch_terraform::failure;

use super::budget::Host;
use super::outcomes::Unclaimed;
use super::session::{Dialling, Id, Owner, Progress, Session};
use crate::journal::Journal;

/// How long one look at a host settles what Terraform's errors leave open.
const LOOK_LASTS: Millis = 30 * SECOND;

#[derive(Default)]
pub struct Sessions {
    pub all: BTreeMap<Id, Session>,
    by_resource: HashMap<usize, Vec<Id>>,
    next: Id,
    /// By first hop.
    pub hosts: HashMap<Endpoint, Host>,
    /// The core log tells of every SSH attempt.
    pub dials_logged: bool,
    pub(super) unclaimed: Unclaimed,
    /// Resources whose findings may have changed.
    pub dirty: BTreeSet<usize>,
}

impl Sessions {
    pub fn of(&self, resource: usize) -> &[Id] {
        self.by_resource.get(&resource).map_or(&[], Vec::as_slice)
    }

    pub fn get(&mut self, id: Id) -> &mut Session {
        self.all.get_mut(&id).expect("an id that was just looked up")
    }

    pub fn matching(&self, keep: impl Fn(&Session) -> bool) -> Vec<Id> {
        self.all.iter().filter(|(_, session)| keep(session)).map(|(&id, _)| id).collect()
    }

    pub fn insert(&mut self, session: Session) -> Id {
        self.next += 1;
        if let Some(resource) = session.resource() {
            self.by_resource.entry(resource).or_default().push(self.next);
        }
        self.all.insert(self.next, session);
        self.touch(self.next);
        self.next
    }

    pub fn remove(&mut self, id: Id) -> Option<Session> {
        self.touch(id);
        self.unclaimed.abandon(id);
        let session = self.all.remove(&id)?;
        if let Some(siblings) = session.resource().and_then(|resource| self.by_resource.get_mut(&resource)) {
            siblings.retain(|&other| other != id);
        }
        Some(session)
    }

    /// Marks the resources that a session speaks for.
    pub fn touch(&mut self, id: Id) {
        match self.all.get(&id).map(|session| &session.owner) {
            Some(Owner::Provisioner { resource, .. }) => self.dirty.extend([*resource]),
            Some(Owner::OneOf { candidates, .. }) => {
                self.dirty.extend(candidates.iter().filter_map(|candidate| self.all.get(candidate)?.resource()));
            }
            None => {}
        }
    }

    /// Opens a session for the resource's latest provisioner.
    pub fn open(&mut self, journal: &Journal, resource: usize) -> Option<Id> {
        let record = &journal.run.resources[resource];
        let provisioner = record.provisioners.last()?;
        let progress = if provisioner.connects() { Progress::Waiting } else { Progress::Local };
        let mut session = Session::new(
            Owner::Provisioner { resource, index: record.provisioners.len() - 1 },
            progress,
            provisioner.started_at,
        );
        session.destroying = record.cycles[provisioner.cycle].action == Action::Delete;
        session.position = record.provisioners.iter().filter(|other| other.cycle == provisioner.cycle).count() - 1;
        session.probing.login_failed =
            record.attempts.iter().any(|it| matches!(it.outcome, Outcome::Failed { stage: Stage::Login, .. }));
        Some(self.insert(session))
    }

    fn running(&self, resource: usize) -> Option<Id> {
        let id = *self.of(resource).last()?;
        matches!(self.all[&id].progress, Progress::Local | Progress::Waiting | Progress::Connected).then_some(id)
    }

    /// Ends the resource's running session. `ok` is absent when the log does not say.
    pub fn close(&mut self, journal: &mut Journal, resource: usize, at: Millis, ok: Option<bool>) {
        let Some(id) = self.running(resource) else { return };
        self.unclaimed.abandon(id);
        if ok == Some(true) {
            // A `file` provisioner's only sign of having connected may be that it succeeded.
            self.connected(journal, id, at);
        }
        self.publish(journal, id, at);
        let session = self.get(id);
        session.dialling = Dialling::default();
        session.progress = match (ok, session.progress) {
            (Some(false), Progress::Waiting) => Progress::GaveUp,
            (Some(false), _) => Progress::Failed,
            (_, Progress::Connected) if !session.knows_host() => Progress::Succeeded,
            _ => return drop(self.remove(id)),
        };
        self.touch(id);
    }

    /// Reads a line of the running provisioner's output for its banner.
    pub fn read(&mut self, journal: &mut Journal, resource: usize, at: Millis, line: &str) {
        let Some(id) = self.running(resource) else { return };
        let dials_logged = self.dials_logged;
        let session = self.get(id);
        let said = if session.progress == Progress::Waiting { session.banner.read(line) } else { None };
        match said {
            Some(Said::Connecting(protocol)) => {
                session.learn(Arg::Type, protocol, Origin::Stream);
                if !session.connection.complete && session.dialling.failures == 0 && session.dialling.since.is_none() {
                    session.learn(Arg::BastionHost, "", Origin::Stream);
                    session.learn(Arg::ProxyHost, "", Origin::Stream);
                }
                if !dials_logged || session.connection.protocol() != Protocol::Ssh {
                    self.redial(id, at);
                }
            }
            Some(Said::Value(arg, value)) => session.learn(arg, value, Origin::Stream),
            Some(Said::Connected) => {
                if session.connection.protocol() == Protocol::Ssh && dials_logged {
                    self.unclaimed.claim_login(id);
                }
                self.connected(journal, id, at);
            }
            None => {}
        }
    }

    /// A new attempt begins, so one that was still open has failed unseen.
    fn redial(&mut self, id: Id, at: Millis) {
        let doubted = self.unclaimed.lists(id);
        let session = self.get(id);
        if doubted {
            session.raise_doubt();
        }
        let unseen = session.dialling.since.zip(session.first_hop.clone());
        if unseen.is_some() {
            session.end_dial_in_failure(at);
        }
        session.dialling.since = Some(at);
        if let Some((since, hop)) = unseen {
            self.hosts.entry(hop).or_default().count(since, By::Terraform);
        }
    }

    pub fn connected(&mut self, journal: &mut Journal, id: Id, at: Millis) {
        if self.get(id).progress == Progress::Waiting {
            self.end_dial(journal, id, at, Outcome::Connected);
        }
    }

    /// Records how Terraform's attempt ended.
    pub fn end_dial(&mut self, journal: &mut Journal, id: Id, at: Millis, outcome: Outcome) {
        self.unclaimed.forget(id);
        let session = self.get(id);
        let attempt = session.attempt(at, outcome);
        if attempt.outcome == Outcome::Connected {
            (session.progress, session.dialling) = (Progress::Connected, Dialling::default());
        } else {
            session.end_dial_in_failure(at);
            session.probing.doubt |=
                needs_a_look(&attempt) && session.probing.looked_at.is_none_or(|looked| looked + LOOK_LASTS < at);
        }
        if let Some(hop) = session.first_hop.clone() {
            let direct = session.is_direct();
            self.hosts.entry(hop).or_default().note(&attempt, direct);
        }
        self.record(journal, id, attempt);
    }

    pub fn record(&mut self, journal: &mut Journal, id: Id, attempt: Attempt) {
        self.touch(id);
        self.publish(journal, id, attempt.ended_at);
        let session = self.get(id);
        session.probing.login_failed |= matches!(attempt.outcome, Outcome::Failed { stage: Stage::Login, .. });
        session.last = Some(attempt.clone());
        match &mut session.owner {
            Owner::OneOf { attempts, .. } => attempts.push(attempt),
            Owner::Provisioner { resource, .. } => {
                let address = journal.run.resources[*resource].address.clone();
                journal.write(attempt.ended_at, Kind::Attempt { address, attempt: Box::new(attempt) });
            }
        }
    }

    /// Reads the error with which Terraform gave up. Without the core log it is the only word of its attempts.
    pub fn read_error(&mut self, journal: &mut Journal, resource: usize, detail: &str) {
        let Some((&id, failure)) = self.of(resource).last().zip(failure::parse(detail)) else { return };
        let record = &journal.run.resources[resource];
        let Some(at) = record.provisioners.last().and_then(|provisioner| provisioner.ended_at) else { return };
        let told = record.attempts.iter().any(|it| it.by == By::Terraform && it.outcome == failure.outcome);
        let session = self.get(id);
        if session.progress != Progress::GaveUp || told {
            return;
        }
        let named = match failure.outcome {
            Outcome::Failed { hop: Hop::Bastion, .. } => Some((Arg::BastionHost, Arg::BastionPort)),
            Outcome::Failed { hop: Hop::Target, .. } if !session.goes_through(Arg::ProxyHost) => {
                Some((Arg::Host, Arg::Port))
            }
            _ => None,
        };
        let values = named
            .into_iter()
            .flat_map(|(host, port)| [(host, failure.host.clone()), (port, failure.port.map(|it| it.to_string()))]);
        for (arg, value) in values.chain([(Arg::User, failure.user.clone())]) {
            if let Some(value) = value.filter(|_| !session.connection.is_certain(arg)) {
                session.learn(arg, &value, Origin::Stream);
            }
        }
        let attempt = session.attempt(at, failure.outcome);
        self.record(journal, id, attempt);
    }

    /// Records the session's target if it has changed.
    pub fn publish(&mut self, journal: &mut Journal, id: Id, at: Millis) {
        let session = &self.all[&id];
        let Owner::Provisioner { resource, index } = session.owner else { return };
        if !session.changed {
            return;
        }
        let mut target = session.connection.target();
        if target.host.is_none() {
            target.one_of =
                self.strays_of(id).filter_map(|stray| Some(stray.endpoint.as_ref()?.host.clone())).collect();
            target.one_of.sort();
            target.one_of.dedup();
        }
        let says_something = session.connection.source.is_some() || target.host.is_some() || !target.one_of.is_empty();
        let session = self.get(id);
        session.changed = false;
        if says_something && session.published.as_ref() != Some(&target) {
            session.published = Some(target.clone());
            let address = journal.run.resources[resource].address.clone();
            journal.write(
                at.max(session.started_at),
                Kind::Target { address, provisioner: index, target: Box::new(target) },
            );
            self.dirty.insert(resource);
        }
    }
}
