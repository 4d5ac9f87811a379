//! The one way into a run: each event is cleared of secrets, folded, shown and queued for history.

use std::sync::Arc;
use std::time::{Duration, Instant};

use applywatch_history::Digest;
use applywatch_model::time::SECOND;
use applywatch_model::{Event, Finding, Kind, Millis, Mode, Redactor, Run, RunInfo};

use crate::console::Silent;
use crate::outlet::Outlet;
use crate::recorder::{Batch, Recorder, Store};
use crate::spool::{Spool, SpooledRun};
use crate::{Console, Error};

/// The most lines of output that a live run keeps of each second: ten times what a noisy apply prints.
const LINES_PER_SECOND: usize = 50_000;

/// Fewer events than this in this time are a trickle.
const TRICKLE: (usize, Duration) = (100, Duration::from_millis(150));

pub struct Journal {
    pub id: String,
    pub run: Run,
    /// For each spooled file, how many of its entries have been taken in.
    pub taken: Vec<usize>,
    pub console: Arc<dyn Console>,
    pub redactor: Redactor,
    /// Absent for a run that is not kept.
    spool: Option<Arc<Spool>>,
    pending: Vec<Event>,
    flushed_at: Instant,
    recorder: Recorder,
    /// A second of the run, and how many lines of output it had.
    rate: (Millis, usize),
    /// Something besides its beginning has been written.
    has_text: bool,
    /// A secret was learned after text that may hold it.
    learned_late: bool,
}

impl Journal {
    fn new(id: &str, store: Store, console: Arc<dyn Console>, spool: Option<Arc<Spool>>) -> Self {
        Self {
            id: id.to_owned(),
            run: Run::default(),
            taken: Vec::new(),
            recorder: Recorder::start(store, id, console.clone()),
            console,
            redactor: Redactor::default(),
            spool,
            pending: Vec::new(),
            flushed_at: Instant::now(),
            rate: (0, 0),
            has_text: false,
            learned_late: false,
        }
    }

    /// Begins the record of the `place`-th run of an output.
    pub fn begin(id: &str, place: usize, at: Millis, info: RunInfo, outlet: &Outlet) -> Self {
        outlet.spool.add_run(&SpooledRun { id: id.to_owned(), place, started_at: at, info: info.clone() });
        let mut journal = Self::resume(id, Run::default(), Vec::new(), outlet);
        journal.write(at, Kind::Began(Box::new(info)));
        journal
    }

    /// Goes on with a record that another process began.
    pub fn resume(id: &str, run: Run, taken: Vec<usize>, outlet: &Outlet) -> Self {
        let Outlet { store, console, spool } = outlet.clone();
        Self { has_text: !run.resources.is_empty(), run, taken, ..Self::new(id, store, console, Some(spool)) }
    }

    /// Begins a run that is only folded.
    pub fn unkept(at: Millis, info: RunInfo) -> Self {
        let mut journal = Self::new("", Store::Nowhere, Arc::new(Silent), None);
        journal.write(at, Kind::Began(Box::new(info)));
        journal
    }

    pub fn hide<S: AsRef<str>>(&mut self, secrets: impl IntoIterator<Item = S>) {
        if !self.redactor.learn(secrets) {
            return;
        }
        self.learned_late |= self.has_text;
        if let Some(spool) = &self.spool {
            spool.update(|manifest| manifest.fingerprints.extend(self.redactor.fingerprints(&manifest.salt)));
        }
    }

    /// Takes the secrets that were learned late out of the folded run. [`Self::close`] does so for the stored one.
    pub fn hide_in_hindsight(&mut self) {
        if self.learned_late {
            self.redactor.run(&mut self.run);
        }
    }

    /// Returns the index of the resource that the event changed.
    pub fn write(&mut self, at: Millis, kind: Kind) -> Option<usize> {
        self.write_showing(at, kind, true)
    }

    /// `show` is false for what the user has been given in Terraform's own words.
    pub fn write_showing(&mut self, at: Millis, mut kind: Kind, show: bool) -> Option<usize> {
        if matches!(kind, Kind::Output { .. } | Kind::Log { .. }) && self.is_flooded(at) {
            return None;
        }
        self.redactor.event(&mut kind);
        self.has_text |= !matches!(kind, Kind::Began(_));
        let event = Event { at, kind };
        let changed = self.run.apply(&event);
        if show {
            self.console.event(&self.id, &self.run, &event);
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
    pub fn notice(&mut self, at: Millis, mut text: String) {
        self.redactor.text(&mut text);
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
            self.console.progress(&self.id, &self.run);
        } else {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        self.console.progress(&self.id, &self.run);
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
        Box::pin(self.recorder.close(self.learned_late.then(|| self.redactor.rewound()))).await
    }
}
