//! The one way into a run: each event is cleared of secrets, folded, shown and queued for history.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use applywatch_history::Digest;
use applywatch_model::time::SECOND;
use applywatch_model::{Event, Finding, Kind, Millis, Mode, Redactor, Run};

use crate::error::io;
use crate::recorder::{Batch, Recorder, Store};
use crate::spool::Spool;
use crate::{Console, Error};

/// The most lines of output that a live run keeps of each second: ten times what a noisy apply prints.
const LINES_PER_SECOND: usize = 50_000;

/// Fewer events than this in this time are a trickle.
const TRICKLE: (usize, Duration) = (100, Duration::from_millis(150));

/// Where a run's events go.
#[derive(Clone)]
pub struct Outlet {
    pub store: Store,
    pub console: Arc<dyn Console>,
    pub spool: Arc<Spool>,
}

impl Outlet {
    /// With a new spool in `home`.
    pub fn new(home: &Path, id: &str, store: Store, console: &Arc<dyn Console>) -> Result<Self, Error> {
        let spool = Spool::create(home, id).map_err(io("write to", home))?;
        Ok(Self { store, console: console.clone(), spool: Arc::new(spool) })
    }

    /// The history's own spool or, if that cannot be made, a temporary one whose runs are shown but not recorded.
    pub fn or_unrecorded(id: &str, console: &Arc<dyn Console>) -> Result<Self, Error> {
        let home = applywatch_history::home().map_err(Error::from);
        home.and_then(|home| Self::new(&home, id, Store::At(home.clone()), console)).or_else(|error| {
            console.warn(&format!("this run is not recorded: {error}"));
            let spool = Spool::temporary().map_err(io("write to", &std::env::temp_dir()))?;
            Ok(Self { store: Store::Nowhere, console: console.clone(), spool: Arc::new(spool) })
        })
    }

    /// Deletes the spool, unless it is still needed to complete the record.
    pub fn close(&self, stored: &Result<(), Error>) {
        match stored {
            Ok(()) => self.spool.remove(),
            Err(error) => {
                self.console.warn(&format!("this run is not recorded yet; the next command will try again: {error}"));
            }
        }
    }
}

pub struct Journal {
    pub id: String,
    pub run: Run,
    /// For each spooled file, how many of its entries have been taken in.
    pub taken: Vec<usize>,
    pub outlet: Outlet,
    redactor: Redactor,
    pending: Vec<Event>,
    flushed_at: Instant,
    recorder: Recorder,
    /// A second of the run, and how many lines of output it had.
    rate: (Millis, usize),
}

impl Journal {
    /// Continues `run`, which is empty unless an earlier process began it.
    pub fn new(id: &str, run: Run, taken: Vec<usize>, outlet: Outlet) -> Self {
        let redactor = Redactor::default();
        let recorder = Recorder::start(outlet.store.clone(), id, outlet.console.clone());
        Self {
            id: id.to_owned(),
            run,
            taken,
            outlet,
            redactor,
            pending: Vec::new(),
            flushed_at: Instant::now(),
            recorder,
            rate: (0, 0),
        }
    }

    pub fn hide<S: AsRef<str>>(&mut self, secrets: impl IntoIterator<Item = S>) {
        if self.redactor.learn(secrets) {
            self.outlet
                .spool
                .update(|manifest| manifest.fingerprints.extend(self.redactor.fingerprints(&manifest.salt)));
        }
    }

    /// Hides what the process that began the record knew to be secret.
    pub fn inherit_secrets(&mut self) {
        let manifest = self.outlet.spool.manifest();
        self.redactor.learn_fingerprints(&manifest.salt, manifest.fingerprints.into_iter().collect());
    }

    /// The text without its secrets.
    pub fn cleared(&self, mut text: String) -> String {
        self.redactor.text(&mut text);
        text
    }

    /// Returns the index of the resource that the event changed.
    pub fn write(&mut self, at: Millis, kind: Kind) -> Option<usize> {
        self.write_and(at, kind, true)
    }

    /// `show` is false for what the user has been given in Terraform's own words.
    pub fn write_and(&mut self, at: Millis, mut kind: Kind, show: bool) -> Option<usize> {
        if matches!(kind, Kind::Output { .. } | Kind::Log { .. }) && self.is_flooded(at) {
            return None;
        }
        self.redactor.event(&mut kind);
        let event = Event { at, kind };
        let changed = self.run.apply(&event);
        if show {
            self.outlet.console.event(&self.id, &self.run, &event);
        }
        self.pending.push(event);
        changed
    }

    fn is_flooded(&mut self, at: Millis) -> bool {
        let second = at / SECOND;
        self.rate = (second, if self.rate.0 == second { self.rate.1 + 1 } else { 1 });
        let flooded = self.rate.1 > LINES_PER_SECOND && self.run.info.mode != Mode::Loaded;
        if flooded && self.rate.1 == LINES_PER_SECOND + 1 {
            self.notice(
                at,
                format!("Output came faster than {LINES_PER_SECOND} lines a second; the excess was not kept."),
            );
        }
        flooded
    }

    /// Says, once, what applywatch could not do or see.
    pub fn notice(&mut self, at: Millis, text: String) {
        let text = self.cleared(text);
        if !self.run.notices.contains(&text) {
            self.write(at, Kind::Notice { text });
        }
    }

    /// Makes `current` the open findings of a resource, or of the run. Of two about one fault, the first counts.
    pub fn conclude(&mut self, at: Millis, resource: Option<usize>, current: Vec<Finding>) {
        let resource = resource.map(|index| &self.run.resources[index]);
        let known = resource.map_or(&self.run.findings, |resource| &resource.findings);
        let mut gone: Vec<&Finding> = known.iter().filter(|finding| finding.is_open()).collect();
        let (mut seen, mut changes) = (Vec::<Finding>::new(), Vec::new());
        for mut finding in current {
            if seen.iter().any(|other| other.same_fault(&finding)) {
                continue;
            }
            self.redactor.finding(&mut finding);
            let before = gone.iter().position(|other| other.same_fault(&finding)).map(|place| gone.remove(place));
            finding.at = before.map_or(at, |before| before.at);
            if before != Some(&finding) {
                changes.push(finding.clone());
            }
            seen.push(finding);
        }
        // Causes go first, so that the terminal reads as the window does.
        changes.sort_by_key(|finding| std::cmp::Reverse(finding.weight()));
        changes.extend(gone.into_iter().map(|finding| Finding { resolved_at: Some(at), ..finding.clone() }));
        let address = resource.filter(|_| !changes.is_empty()).map(|resource| resource.address.clone());
        for finding in changes {
            self.write(at, Kind::Finding { address: address.clone(), finding: Box::new(finding) });
        }
    }

    pub fn unflushed(&self) -> usize {
        self.pending.len()
    }

    /// A trickle of mere progress is stored a few ticks at a time: a commit for each would slow a CPU-bound apply.
    pub fn flush_when_due(&mut self) {
        let is_progress = |event: &Event| {
            matches!(
                event.kind,
                Kind::Planned { .. } | Kind::Started { .. } | Kind::Finished { .. } | Kind::Refreshing { .. }
            )
        };
        if self.flushed_at.elapsed() < TRICKLE.1
            && self.pending.len() < TRICKLE.0
            && self.pending.iter().all(is_progress)
        {
            self.outlet.console.progress(&self.id, &self.run);
        } else {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        self.outlet.console.progress(&self.id, &self.run);
        if !self.pending.is_empty() {
            self.flushed_at = Instant::now();
            let checkpoint = serde_json::to_string(&self.taken).unwrap_or_default();
            self.recorder.send(Batch {
                events: std::mem::take(&mut self.pending),
                digest: Digest::of(&self.run),
                checkpoint,
            });
        }
    }

    /// See [`Recorder::keep_pace`].
    pub async fn keep_pace(&mut self) -> bool {
        self.recorder.keep_pace().await
    }

    pub async fn close(mut self) -> Result<(), Error> {
        self.flush();
        self.recorder.close().await
    }
}
