//! Sorts a log that someone else made into its runs, with an engine for each.

use std::collections::{BTreeMap, BTreeSet};

use applywatch_model::time::SECOND;
use applywatch_model::{Event, Kind, Millis, Mode, Redactor, ResourceStatus, Run, RunInfo, RunStatus};
use applywatch_probe::now;
use applywatch_terraform::log::{Entry, Reader};

use crate::Error;
use crate::engine::{Engine, Heard};
use crate::feed::Feed;
use crate::journal::Journal;
use crate::outlet::Outlet;
use crate::processes::{self, Process};
use crate::project::{Call, Project};
use crate::tail::BLOCK;

/// Lines of other programs that are kept from before a run.
const PREAMBLE: usize = 1000;
/// A log that was written this recently is of a run that is going on now.
const RECENT: Millis = 30 * SECOND;
/// A log file has no end, so a run is over when it looks so and has been quiet for this long.
const QUIET: Millis = SECOND;

pub enum Origin {
    /// A finished log, with what is known of its runs and of their secrets.
    Saved { info: Box<RunInfo>, redactor: Box<Redactor> },
    /// A log that may be growing, of a run that this call stands for until the real one is found.
    Live {
        call: Box<Call>,
        /// The user named no folder, so a Terraform in our own pipeline tells it.
        piped_here: bool,
        /// When a file that was there already was last written. Human output has no times of its own.
        modified_at: Option<Millis>,
    },
}

pub struct Entries {
    entries: Vec<Entry>,
    /// Terragrunt's name for each place that has one.
    units: BTreeMap<usize, String>,
}

impl Entries {
    pub fn new(entries: Vec<Entry>, reader: &Reader) -> Self {
        let places = entries.chunk_by(|a, b| a.run == b.run).map(|chunk| chunk[0].run);
        Self { units: places.filter_map(|place| Some((place, reader.unit(place)?.to_owned()))).collect(), entries }
    }
}

struct Followed {
    engine: Engine,
    terraform: Option<Process>,
    began_at: Millis,
    heard_at: Millis,
    checked_at: Millis,
}

pub struct Follower {
    outlet: Outlet,
    origin: Origin,
    first_id: Option<String>,
    /// By place in the log.
    open: BTreeMap<usize, Followed>,
    preamble: BTreeMap<usize, Vec<Heard>>,
    /// Places whose runs are recorded to their end. Anything more from them is noise.
    closed: BTreeSet<usize>,
    pub ended: Vec<(String, RunStatus)>,
    pub stored: Result<(), Error>,
}

impl Follower {
    pub fn new(outlet: Outlet, origin: Origin, first_id: Option<String>) -> Self {
        let (open, preamble) = (BTreeMap::new(), BTreeMap::new());
        Self { outlet, origin, first_id, open, preamble, closed: BTreeSet::new(), ended: Vec::new(), stored: Ok(()) }
    }

    /// Goes on with a run that another process began or, without an engine, leaves out one that it completed.
    pub fn resume(&mut self, place: usize, engine: Option<Engine>) {
        if let Some(engine) = engine {
            self.open.insert(place, Followed { engine, terraform: None, began_at: 0, heard_at: 0, checked_at: 0 });
        } else {
            self.closed.insert(place);
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.open.values().map(|followed| followed.engine.run())
    }

    /// Without `now`, the log's own times are the clock.
    pub async fn take(&mut self, Entries { entries, units }: Entries, now: Option<Millis>) {
        let mut entries = entries.into_iter().peekable();
        while let Some(Entry { run: place, event }) = entries.next() {
            let clock = now.unwrap_or(event.at);
            if let Kind::Ended { .. } = event.kind {
                self.end(place, Some(event.at)).await;
                continue;
            }
            let mut heard = self.preamble.remove(&place).unwrap_or_default();
            if !self.open.contains_key(&place) {
                let begins = matches!(event.kind, Kind::Version { .. } | Kind::Planned { .. } | Kind::Started { .. });
                if self.closed.contains(&place) && !(begins && matches!(self.origin, Origin::Live { .. })) {
                    continue;
                }
                if matches!(event.kind, Kind::Log { .. } | Kind::Notice { .. } | Kind::TimesEstimated) {
                    if heard.len() < PREAMBLE || !matches!(event.kind, Kind::Log { .. }) {
                        heard.push(Heard::Entry(0, event));
                    }
                    self.preamble.insert(place, heard);
                    continue;
                }
                let followed = self.begin(place, &event, units.get(&place).cloned(), clock).await;
                self.open.insert(place, followed);
            }
            heard.push(Heard::Entry(0, event));
            let same_run = |next: &Entry| next.run == place && !matches!(next.event.kind, Kind::Ended { .. });
            heard.extend(std::iter::from_fn(|| entries.next_if(same_run)).map(|entry| Heard::Entry(0, entry.event)));
            if let Some(followed) = self.open.get_mut(&place) {
                followed.heard_at = clock;
                followed.engine.take(heard, clock).await;
            }
        }
    }

    async fn begin(&mut self, place: usize, first: &Event, unit: Option<String>, now: Millis) -> Followed {
        let id = self.first_id.take().unwrap_or_else(applywatch_history::new_id);
        let followed =
            |engine, terraform| Followed { engine, terraform, began_at: now, heard_at: now, checked_at: now };
        let (call, piped_here) = match &self.origin {
            Origin::Live { call, piped_here, .. } => (call, *piped_here),
            Origin::Saved { info, redactor } => {
                let info = RunInfo { project: unit.unwrap_or_else(|| info.project.clone()), ..(**info).clone() };
                let mut journal = Journal::begin(&id, place, first.at, info, &self.outlet);
                journal.redactor.clone_from(redactor);
                return followed(Engine::new(journal), None);
            }
        };
        let dir = unit.map_or_else(|| call.dir.clone(), |unit| call.dir.join(unit));
        let sighting = processes::find_running(&dir, piped_here);
        let terraform = sighting.as_ref().map(|sighting| sighting.process);
        let call = sighting.map_or_else(
            || Call { dir: dir.clone(), assumed: true, ..(**call).clone() },
            |seen| Call { dir: seen.dir.clone(), ..Call::new(seen.program, &seen.args, seen.env, &seen.dir) },
        );
        let mut project = Project::open(call.clone(), call.plan_file().as_deref());
        if project.config.is_empty() {
            project.problems.push(format!(
                "{} holds no configuration, so less is known of each target; --dir names its folder.",
                call.dir.display()
            ));
        }
        let mut engine = Engine::new(Journal::begin(&id, place, first.at, project.info(Mode::Watched), &self.outlet));
        engine.attach(project, true).await;
        followed(engine, terraform)
    }

    /// For a log that is being followed. `caught_up`: all that it holds has been taken in.
    async fn tick(&mut self, now: Millis, caught_up: bool) {
        let modified_at =
            if let Origin::Live { modified_at, .. } = self.origin { modified_at.unwrap_or(now) } else { 0 };
        for followed in self.open.values_mut() {
            let recent = followed.engine.run().updated_at.min(modified_at) + RECENT > now;
            let growing = followed.heard_at > followed.began_at + SECOND;
            if caught_up && (recent || growing || followed.terraform.is_some()) {
                followed.engine.go_live(followed.terraform, false);
            }
            followed.engine.tick(now).await;
        }
    }

    /// For a saved log: records what has been taken in. Returns false if history is failing.
    pub async fn store(&mut self, at_least: usize) -> bool {
        for followed in self.open.values_mut().filter(|it| it.engine.journal.unflushed() >= at_least) {
            followed.engine.tick(followed.engine.run().updated_at).await;
            if !followed.engine.journal.keep_pace().await {
                return false;
            }
        }
        true
    }

    /// Ends the runs that have plainly ended, in a file that will never say so.
    pub async fn end_finished(&mut self, now: Millis) {
        let mut finished = Vec::new();
        for (&place, followed) in self.open.iter_mut().filter(|(_, it)| it.heard_at.max(it.checked_at) + QUIET <= now) {
            followed.checked_at = now;
            let run = followed.engine.run();
            let idle = run.resources.values().all(|resource| resource.status != ResourceStatus::Running);
            let gone = followed.terraform.is_some_and(|terraform| !terraform.is_running());
            if gone || (followed.terraform.is_none() && (run.applied() || (run.has_errors() && idle))) {
                finished.push(place);
            }
        }
        for place in finished {
            self.end(place, None).await;
        }
    }

    async fn end(&mut self, place: usize, at: Option<Millis>) {
        let Some(Followed { engine, .. }) = self.open.remove(&place) else { return };
        let (id, at) = (engine.journal.id.clone(), at.unwrap_or(0).max(engine.run().updated_at));
        let (status, stored) = engine.finish(at, None).await;
        self.closed.insert(place);
        self.ended.push((id, status));
        if stored.is_err() {
            self.stored = stored;
        }
    }

    pub async fn end_all(&mut self) {
        for place in self.open.keys().copied().collect::<Vec<_>>() {
            self.end(place, None).await;
        }
    }

    /// Takes in the next part of a growing log, and says whether that was all there is for now.
    pub async fn pump(&mut self, feed: &mut Feed) -> bool {
        let entries = feed.read(BLOCK, now());
        self.take(Entries::new(entries, &feed.reader), Some(now())).await;
        let caught_up = feed.tail.unread() < BLOCK / 2;
        self.tick(now(), caught_up).await;
        caught_up
    }

    /// Takes in the rest of a log that will not grow any more, and ends its runs.
    pub async fn drain(&mut self, feed: &mut Feed) {
        while feed.tail.unread() > 0 {
            let entries = feed.read(BLOCK, now());
            self.take(Entries::new(entries, &feed.reader), Some(now())).await;
            self.store(0).await;
        }
        self.end_with(feed).await;
    }

    /// Ends the runs with what has been read of the log.
    pub async fn end_with(&mut self, feed: &mut Feed) {
        let entries = feed.finish(now());
        self.take(Entries::new(entries, &feed.reader), Some(now())).await;
        self.end_all().await;
    }

    /// Stores what has been taken in, and leaves the runs open for another process.
    pub async fn pause(self) -> Result<(), Error> {
        for followed in self.open.into_values() {
            followed.engine.pause().await?;
        }
        self.stored
    }
}
