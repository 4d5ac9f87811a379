//! Follows each running resource, to say what human output leaves out: that a provisioner ended, and that a
//! resource failed.

use std::collections::BTreeMap;

use applywatch_model::{Action, Diagnostic, Event, Kind, Millis, ProvisionerKind, Severity};
use serde::{Deserialize, Serialize};

use super::pace::{HEARTBEAT, Pace};
use super::update::ResourceUpdate;
use crate::banner;
use crate::log::STILL_TRYING;
use crate::log::time::Time;

/// A failed `local-exec` quotes this much of its output.
const QUOTED_BYTES: usize = 8 << 10;

#[derive(Default, Serialize, Deserialize)]
pub struct RunningResources {
    pub running: BTreeMap<String, Running>,
    /// Resources that ended after a provisioner, and whether that was still trying to connect.
    ended: foldhash::HashMap<String, bool>,
}

#[derive(Serialize, Deserialize)]
pub struct Running {
    pub action: Action,
    started: Millis,
    seen: Millis,
    has_provisioned: bool,
    pub provisioner: Option<Provisioner>,
}

#[derive(Serialize, Deserialize)]
pub struct Provisioner {
    pub kind: ProvisionerKind,
    /// Has said that it connects, and not that it has.
    pub is_waiting: bool,
    /// Has printed what only a logged-in session can.
    has_connected: bool,
    /// Has been said to fail. The next line, which may give the time, ends it.
    has_failed: bool,
    pub host: Option<String>,
    pace: Pace,
    /// `local-exec` only, both `squeezed`: the line that gives the command, and the end of the output.
    pub command: String,
    pub tail: String,
}

/// Without what wrapping and quoting change, so that an error's text can be found in the output.
pub fn squeezed(text: &str) -> impl DoubleEndedIterator<Item = char> {
    text.chars().filter(|c| c.is_ascii_graphic() && *c != '\\')
}

impl Provisioner {
    fn new(kind: ProvisionerKind) -> Self {
        let (host, pace, command, tail) = Default::default();
        Self { kind, is_waiting: false, has_connected: false, has_failed: false, host, pace, command, tail }
    }

    fn print(&mut self, text: &str) {
        if self.kind.connects() {
            let is_attempt = text.starts_with("Connecting to remote host");
            if is_attempt {
                self.pace.attempt();
            }
            if is_attempt || !self.has_connected {
                self.has_connected = banner::proves_login(text);
                self.is_waiting = !self.has_connected && (self.is_waiting || is_attempt || text.contains(':'));
                if let Some(host) = text.trim_start().strip_prefix("Host: ") {
                    self.host.get_or_insert_with(|| host.to_owned());
                }
            }
        } else if self.command.is_empty() {
            self.command = squeezed(text).take(QUOTED_BYTES).collect();
        } else {
            self.tail.extend(squeezed(&console::strip_ansi_codes(text)));
            if self.tail.len() > 2 * QUOTED_BYTES {
                self.tail = self.tail[self.tail.len() - QUOTED_BYTES..].to_owned();
            }
        }
    }
}

impl Running {
    /// When the resource moves on, its provisioner has succeeded, unless `on_failure = continue` let it give up
    /// on connecting. A script that failed under that setting leaves no trace.
    fn end_provisioner(&mut self, address: &str, ok: Option<bool>, at: Millis, events: &mut Vec<Event>) {
        if let Some(provisioner) = self.provisioner.take() {
            let ok = !provisioner.has_failed && ok.unwrap_or(true) && !provisioner.is_waiting;
            events.push(Event { at, kind: Kind::ProvisionerFinished { address: address.to_owned(), ok } });
        }
    }

    fn start_provisioner(&mut self, address: &str, kind: &str, at: Millis, events: &mut Vec<Event>) {
        self.end_provisioner(address, None, at, events);
        (self.provisioner, self.has_provisioned) = (Some(Provisioner::new(kind.into())), true);
        let kind = Kind::ProvisionerStarted { address: address.to_owned(), provisioner: kind.into() };
        events.push(Event { at, kind });
    }
}

impl RunningResources {
    pub fn step(&mut self, address: String, step: ResourceUpdate, time: &mut Time, events: &mut Vec<Event>) {
        let (action, elapsed) = match step {
            // applywatch prints a whole banner as one line.
            ResourceUpdate::Output { provisioner, text } if text.contains('\n') => {
                for line in text.lines() {
                    self.step(
                        address.clone(),
                        ResourceUpdate::Output { provisioner: provisioner.clone(), text: line.to_owned() },
                        time,
                        events,
                    );
                }
                return;
            }
            ResourceUpdate::Started(action) => {
                // Nothing is created twice at once: the earlier run was killed.
                if self.running.remove(&address).is_some_and(|it| [it.action, action] == [Action::Create; 2]) {
                    self.running.clear();
                    events.push(Event { at: time.now, kind: Kind::Ended { exit_code: None } });
                }
                (action, 0)
            }
            ResourceUpdate::Still { action, elapsed } | ResourceUpdate::Done { action, elapsed, .. } => {
                (action, elapsed)
            }
            // A script's last line, or a last try to connect, can come after its resource is done.
            ResourceUpdate::Output { text, provisioner: ProvisionerKind::RemoteExec }
                if !self.running.contains_key(&address)
                    && self.ended.get(&address).is_some_and(|&gave_up| gave_up || !is_opening(&text)) =>
            {
                return events.push(Event { at: time.now, kind: Kind::Output { address: address.into(), text } });
            }
            _ => (Action::Create, 0),
        };
        // An excerpt lacks the first line of what was already running.
        let running = self.running.entry(address.clone()).or_insert_with(|| {
            let started = time.now - elapsed;
            events.push(Event { at: started, kind: Kind::Started { address: address.clone(), action } });
            Running { action, started, seen: started, has_provisioned: false, provisioner: None }
        });
        time.reach(running.started + elapsed);
        // An attempt belongs to the provisioner that was running at its time, so two cannot start at once.
        if running.has_provisioned && matches!(step, ResourceUpdate::Provisioning(_)) {
            time.reach(running.seen + 1);
        }
        let at = time.now;
        running.seen = at;
        match step {
            ResourceUpdate::Started(_) => {}
            ResourceUpdate::Still { .. } => running.provisioner.iter_mut().for_each(|it| it.pace.heartbeat(elapsed)),
            ResourceUpdate::Provisioning(kind) => {
                running.start_provisioner(&address, &kind, at, events);
                running.provisioner.iter_mut().for_each(|it| it.pace = Pace::from_start());
            }
            ResourceUpdate::Provisioned { ok: true } => {
                running.provisioner.iter_mut().for_each(|it| it.is_waiting = false);
                running.end_provisioner(&address, Some(true), at, events);
            }
            ResourceUpdate::Provisioned { ok: false } => {
                running.provisioner.iter_mut().for_each(|it| it.has_failed = true);
            }
            ResourceUpdate::Output { provisioner, text } => {
                // An excerpt can begin anywhere. A line that follows a provisioner's end is that one's last.
                if running.provisioner.is_none() && (is_opening(&text) || !running.has_provisioned) {
                    running.start_provisioner(&address, provisioner.as_str(), at, events);
                }
                running.provisioner.iter_mut().for_each(|it| it.print(&text));
                events.push(Event { at, kind: Kind::Output { address: address.into(), text } });
            }
            // Before 0.8, a resource is called complete, with no time, although its provisioner has failed.
            ResourceUpdate::Done { elapsed: 0, ok: true, id: None, .. }
                if running.provisioner.as_ref().is_some_and(|it| it.is_waiting && !it.has_failed) => {}
            ResourceUpdate::Done { ok, id, .. } => {
                if running.has_provisioned {
                    self.ended.insert(address.clone(), running.provisioner.as_ref().is_some_and(|it| it.is_waiting));
                }
                if ok || running.provisioner.as_ref().is_some_and(|it| it.has_failed) {
                    running.end_provisioner(&address, None, at, events);
                }
                self.running.remove(&address);
                events.push(Event { at, kind: Kind::Finished { address, ok, id } });
            }
        }
    }

    /// A warning for each provisioner whose attempts to connect are slow to fail.
    pub fn slow_attempts(&self) -> impl Iterator<Item = Kind> {
        self.running.iter().filter_map(|(address, running)| {
            let detail = running.provisioner.as_ref().filter(|it| it.is_waiting)?.pace.slowness.as_ref()?;
            let warning = Diagnostic::new(Severity::Warning, STILL_TRYING, detail);
            Some(Kind::Diagnostic(Box::new(Diagnostic { address: Some(address.clone()), ..warning })))
        })
    }

    /// Starts the provisioner that an error is about, if the last one that an excerpt shows cannot be it.
    pub fn catch_up(&mut self, address: &str, error: &Diagnostic, events: &mut Vec<Event>) {
        let Some(running) = self.running.get_mut(address) else { return };
        let Some((shown, kind)) = running.provisioner.as_ref().zip(error.summary.strip_suffix(" provisioner error"))
        else {
            return;
        };
        let never_connected = error.detail.starts_with("timeout - last error");
        if !shown.is_waiting && (shown.kind.as_str() != kind || shown.has_connected && never_connected) {
            running.seen += 1;
            running.start_provisioner(address, kind, running.seen, events);
        }
    }

    /// Errors are printed when the whole run ends, at `reported`. `provisioner_ok` is absent when the error does
    /// not say whether the provisioner is to blame.
    pub fn fail(&mut self, address: &str, provisioner_ok: Option<bool>, reported: Millis, events: &mut Vec<Event>) {
        let Some(mut running) = self.running.remove(address) else { return };
        // An excerpt may not show the provisioner. Its error then stands for it, and for the resource's end.
        if provisioner_ok == Some(false) && running.provisioner.is_none() {
            return;
        }
        // A command's end follows its last line. Anything else may have waited in silence, up to the next heartbeat.
        let is_command =
            running.provisioner.as_ref().is_some_and(|it| it.kind != ProvisionerKind::File && !it.is_waiting);
        let at = if is_command { running.seen } else { reported.min(running.seen + HEARTBEAT).max(running.seen) };
        if provisioner_ok.is_some() {
            running.end_provisioner(address, provisioner_ok, at, events);
        }
        events.push(Event { at, kind: Kind::Finished { address: address.to_owned(), ok: false, id: None } });
    }
}

fn is_opening(text: &str) -> bool {
    text.starts_with("Connecting to remote host") || text.starts_with("Executing: ")
}
