//! The one way into a run: each event is cleared of secrets, folded, shown and queued for history.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use applywatch_history::{Digest, WholeRun};
use applywatch_model::time::SECOND;
use applywatch_model::{Event, Kind, Millis, Mode, Redactor, Run, RunInfo};

use crate::console::Silent;
use crate::recorder::{BACKLOG_LIMIT, Recorder};
use crate::sinks::Sinks;
use crate::spool::{Checkpoint, SpooledRun};
use crate::{Console, Error};

/// The most lines of output that a live run keeps of each second: ten times what a noisy apply prints.
const LINES_PER_SECOND: usize = 50_000;

/// Fewer events than this in this time are a trickle.
const TRICKLE: (usize, Duration) = (100, Duration::from_millis(150));

pub struct Journal {
    pub id: String,
    pub run: Run,
    pub console: Arc<dyn Console>,
    pub redactor: Redactor,
    /// Absent for a run that is not kept.
    output: Option<(Sinks, Recorder)>,
    pending: Vec<Event>,
    flushed_at: Instant,
    /// A second of the run, and how many lines of output it had.
    rate: (Millis, usize),
    /// Something besides its beginning has been written.
    has_text: bool,
    /// A secret was learned after text that may hold it.
    learned_late: bool,
}

impl Journal {
    fn new(id: &str, run: Run, output: Option<(Sinks, Recorder)>) -> Self {
        Self {
            id: id.to_owned(),
            has_text: run.started_at != 0,
            run,
            console: output.as_ref().map_or_else(|| Arc::new(Silent) as _, |(sinks, _)| sinks.console.clone()),
            redactor: Redactor::default(),
            output,
            pending: Vec::new(),
            flushed_at: Instant::now(),
            rate: (0, 0),
            learned_late: false,
        }
    }

    /// Begins the record of the `place`-th run of an output.
    pub fn begin(id: &str, place: usize, at: Millis, info: RunInfo, sinks: &Sinks) -> Self {
        sinks.claim.add_run(id);
        if let Some(spool) = &sinks.spool {
            let run = SpooledRun { id: id.to_owned(), place, started_at: at, info: info.clone(), stored: false };
            spool.update(|manifest| {
                manifest.first_id = None;
                manifest.runs.push(run);
            });
        }
        let mut journal = Self::resume(id, Run::default(), Checkpoint::default(), sinks);
        journal.write(at, Kind::Began(Box::new(info)));
        if let Err(error) = sinks.room.check_while_running() {
            journal.notice(at, format!("History waits for the end of this run: {error}."));
        }
        journal
    }

    /// Goes on with a record that another process began.
    pub fn resume(id: &str, run: Run, checkpoint: Checkpoint, sinks: &Sinks) -> Self {
        Self::new(id, run, Some((sinks.clone(), Recorder::start(id, checkpoint, sinks))))
    }

    /// Begins a run that is only folded.
    pub fn unkept(at: Millis, info: RunInfo) -> Self {
        let mut journal = Self::new("", Run::default(), None);
        journal.write(at, Kind::Began(Box::new(info)));
        journal
    }

    /// Where history is, if the run is recorded.
    pub fn data_folder(&self) -> Option<&Path> {
        self.output.as_ref()?.0.store.data_folder()
    }

    fn recorder(&mut self) -> Option<&mut Recorder> {
        self.output.as_mut().map(|(_, recorder)| recorder)
    }

    /// Counts an entry of a stream as covered by the record. Returns false if another process has recorded it.
    pub fn admit(&mut self, stream: usize, number: u64) -> bool {
        let Some(recorder) = self.recorder() else { return true };
        let next = &mut recorder.checkpoint.entries[stream];
        std::mem::replace(next, (number + 1).max(*next)) <= number
    }

    pub fn hide<S: AsRef<str>>(&mut self, secrets: impl IntoIterator<Item = S>) {
        let secrets: Vec<S> = secrets.into_iter().collect();
        if !self.redactor.learn(&secrets) {
            return;
        }
        self.learned_late |= self.has_text;
        if let Some(spool) = self.output.as_ref().and_then(|(sinks, _)| sinks.spool.as_ref()) {
            spool.update(|manifest| manifest.secrets.extend(secrets.iter().map(|secret| secret.as_ref().to_owned())));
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
        let is_kept = !matches!(kind, Kind::Output { .. } | Kind::Log { .. }) || self.has_room_for_a_line(at);
        self.redactor.event(&mut kind);
        self.has_text |= !matches!(kind, Kind::Began(_));
        let event = Event { at, kind };
        let changed = is_kept.then(|| self.run.apply(&event)).flatten();
        if show {
            self.console.event(&self.id, &self.run, &event);
        }
        if is_kept {
            self.pending.push(event);
        }
        changed
    }

    /// A line that history cannot take is still shown.
    fn has_room_for_a_line(&mut self, at: Millis) -> bool {
        if self.run.info.mode == Mode::Loaded {
            return true;
        }
        let second = at / SECOND;
        self.rate = (second, if self.rate.0 == second { self.rate.1 + 1 } else { 1 });
        let notice = if self.rate.1 > LINES_PER_SECOND {
            format!("Output came faster than {LINES_PER_SECOND} lines a second; the excess was not kept.")
        } else if self.recorder().is_some_and(|recorder| recorder.is_full()) {
            format!("Over {} MiB of output was waiting for history; the excess was not kept.", BACKLOG_LIMIT >> 20)
        } else {
            return true;
        };
        if !self.run.notices.contains(&notice) {
            self.notice(at, notice);
        }
        false
    }

    /// Says, once, what applywatch could not do or see.
    pub fn notice(&mut self, at: Millis, mut text: String) {
        self.redactor.text(&mut text);
        if !self.run.notices.contains(&text) {
            self.write(at, Kind::Notice { text });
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
                Kind::Planned { .. }
                    | Kind::Started { .. }
                    | Kind::Finished { .. }
                    | Kind::Refreshing { .. }
                    | Kind::Progress { .. }
                    | Kind::Deadline { .. }
                    | Kind::Calls { .. }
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
            let next = Vec::with_capacity(self.pending.len());
            let events = std::mem::replace(&mut self.pending, next);
            if let Some((_, recorder)) = &mut self.output {
                recorder.send(events, Digest::of(&self.run));
            }
        }
    }

    /// See [`Recorder::keep_pace`].
    pub async fn keep_pace(&mut self) -> bool {
        let Some(recorder) = self.recorder() else { return true };
        recorder.keep_pace().await
    }

    /// Returns once all that was written is in history, or history is failing.
    pub async fn sync(&mut self) {
        self.flush();
        if let Some(recorder) = self.recorder() {
            recorder.wait_for_backlog(0).await;
        }
    }

    pub async fn close(mut self) -> Result<(), Error> {
        if let Some((Sinks { whole_runs: Some(gathered), .. }, recorder)) = &self.output
            && self.pending.first().is_some_and(|first| matches!(first.kind, Kind::Began(_)))
            && !self.learned_late
        {
            let checkpoint = serde_json::json!(recorder.checkpoint).to_string();
            gathered.push(WholeRun { id: self.id, events: self.pending, digest: Digest::of(&self.run), checkpoint });
            return Ok(());
        }
        self.flush();
        let Some((sinks, recorder)) = self.output else { return Ok(()) };
        Box::pin(recorder.close(self.learned_late.then(|| self.redactor.rewound()))).await?;
        if let Some(spool) = sinks.spool {
            spool.update(|manifest| manifest.runs.iter_mut().for_each(|run| run.stored |= run.id == self.id));
        }
        Ok(())
    }
}
