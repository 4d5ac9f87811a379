//! Keeps track of why a run is saying nothing: a provider that waits on one endpoint, or a lock.

use std::collections::HashMap;
use std::net::SocketAddr;

use applywatch_model::rules::{self, LockHolder, Wait};
use applywatch_model::time::SECOND;
use applywatch_model::{Finding, Kind, Millis, Phase, ResourceStatus, Run};
use applywatch_terraform::lock::Lock;
use applywatch_terraform::workspace::Workspace;

use crate::processes::Socket;

/// A client that gives up on a dial and tries again is still waiting, across a gap of this long.
const RETRY_GAP: Millis = 6 * SECOND;

#[derive(Default)]
pub struct Silence {
    /// When Terraform last said anything but a heartbeat.
    since: Millis,
    locking: bool,
    /// From the error with which Terraform gave up on the lock.
    locked_out: Option<Finding>,
    /// Each with when it was last seen.
    waits: HashMap<(String, SocketAddr), (Wait, Millis)>,
}

fn holder(lock: Lock) -> LockHolder {
    let since = lock.created.and_then(|at| jiff::Timestamp::from_second(at / SECOND).ok());
    let since_text = since.map_or_else(|| "an unknown time".to_owned(), |since| since.to_string());
    LockHolder { id: lock.id, who: lock.who, operation: lock.operation, since: lock.created, since_text }
}

impl Silence {
    pub fn since(since: Millis) -> Self {
        Self { since, ..Self::default() }
    }

    pub fn hear(&mut self, now: Millis, kind: &Kind) {
        match kind {
            Kind::Diagnostic(error) if error.summary == "Error acquiring the state lock" => {
                self.locked_out =
                    Some(rules::state_lock_failed(Lock::from_diagnostic(&error.detail).map(holder).as_ref()));
            }
            // A stall that ended the run stays as its cause.
            Kind::Diagnostic(_) | Kind::Log { .. } | Kind::Interrupted | Kind::Output { .. } => {}
            _ => {
                (self.since, self.locking) = (now, matches!(kind, Kind::Locking));
                self.waits.clear();
            }
        }
    }

    /// Whether a provider could be what the run is waiting for.
    pub fn suspects_provider(&self, run: &Run, now: Millis) -> bool {
        let provisioning =
            |it: &&applywatch_model::Resource| it.provisioners.last().is_some_and(|last| last.ended_at.is_none());
        let mut running = run.resources.values().filter(|it| it.status == ResourceStatus::Running).peekable();
        self.since + SECOND <= now
            && run.phase != Phase::Approval
            && (running.peek().is_none() || running.any(|it| !provisioning(&it)))
    }

    pub fn saw_sockets(&mut self, run: &Run, now: Millis, sockets: &[Socket]) {
        for socket in sockets {
            let Some(provider) = &socket.provider else { continue };
            let key = (provider.clone(), socket.remote);
            // During an apply, a connection that has been heard from may be idle between two polls.
            let waiting =
                socket.unanswered.filter(|it| !it.heard_before || run.phase == Phase::Planning).map(|it| it.since);
            match if socket.established { waiting } else { Some(now) } {
                Some(since) => {
                    let since = self
                        .waits
                        .get(&key)
                        .filter(|_| !socket.unanswered.is_some_and(|it| it.heard_before))
                        .map_or(since, |(wait, _)| wait.since.min(since));
                    let wait = Wait {
                        provider: provider.clone(),
                        endpoint: socket.remote,
                        since,
                        connected: socket.established,
                    };
                    self.waits.insert(key, (wait, now));
                }
                None => drop(self.waits.remove(&key)),
            }
        }
        self.waits.retain(|_, (wait, seen)| *seen + if wait.connected { 0 } else { RETRY_GAP } >= now);
    }

    pub fn findings(&self, run: &Run, workspace: Option<&Workspace>, now: Millis) -> Vec<Finding> {
        let longest = self.waits.values().map(|(wait, _)| wait).min_by_key(|wait| (wait.since, wait.endpoint));
        let stalled = longest.and_then(|wait| rules::provider_stalled(run, wait, self.since, now));
        let lock = match &self.locked_out {
            Some(failed) => Some(failed.clone()),
            None if self.locking => {
                // A lock made since the wait began is this run's own.
                let held = workspace.and_then(Workspace::lock).map(holder);
                let ours =
                    held.as_ref().is_some_and(|held| held.since.is_some_and(|since| since + SECOND / 2 > self.since));
                if ours { None } else { rules::state_lock_wait(held.as_ref(), self.since, now) }
            }
            None => None,
        };
        stalled.into_iter().chain(lock).collect()
    }
}
