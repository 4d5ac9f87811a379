//! Terraform's output, the `-json` stream and the human form alike, as people save it.
//!
//! Each line is first read on its own (`line`), which can be done on all cores. What needs the lines before it
//! follows in order: whose line it is (`router`, `gutter`), the lines that a pasted one holds (`embedded`),
//! multi-line text and what it leaves unsaid (`human`), where a run ends (`splitter`), and when each thing
//! happened (`emitter`).

mod colours;
mod debug;
mod embedded;
mod emitter;
mod escapes;
mod gutter;
mod human;
mod implied;
mod line;
mod lines;
mod mistaken;
mod paste;
mod payload;
mod prefix;
mod retries;
mod router;
mod splitter;
mod stream;
mod time;

use applywatch_model::{Event, Kind, Millis};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use implied::implied_by;
pub use lines::LINE_LIMIT;
pub use mistaken::{CONFIGURATION, mistaken};
pub use paste::{Evidence, FindEvidence, UNNAMED, loose_output};
pub use retries::{API_ERROR, ASKS_METADATA, AWAITED, SEEKS_CREDENTIALS, STILL_TRYING};

use crate::debug_log::Record;
use line::{Body, Line};
use lines::{Lines, Raw};
use router::StreamRouter;

/// Fewer lines than this are not worth waking other threads for.
const PARALLEL_LINES: usize = 256;
/// A parsed line is far bigger than a short line's text.
const BATCH_LINES: usize = 8192;

/// What time it is on a line that does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clock {
    /// The moment it is read.
    Live,
    /// An estimate. A log with no times at all is taken to end when the file was last written, so its entries
    /// are held back until `finish`.
    Saved { modified: Millis },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Counts the runs in the input from 0.
    pub run: usize,
    pub event: Event,
}

/// What an entry of a saved debug log tells.
pub struct DebugEntry {
    /// How many entries were in the caller's list when it was read.
    pub position: usize,
    pub run: usize,
    pub at: Millis,
    pub record: Record,
}

/// Never emits `Began`. Input without a line from Terraform gives nothing but `Log`.
/// It can be serialised, so that another process can go on reading where this one stopped.
#[derive(Serialize, Deserialize)]
pub struct Reader {
    lines: Lines,
    router: StreamRouter,
}

impl Reader {
    pub fn new(clock: Clock) -> Self {
        Self { lines: Lines::default(), router: StreamRouter::new(clock) }
    }

    /// Any split of the input gives the same entries. The unfinished last line waits for the rest.
    pub fn read(&mut self, text: &str, now: Millis, out: &mut Vec<Entry>) {
        self.router.emitter.time.wall = now;
        let text = self.lines.with_line_feeds(text);
        for batch in self.lines.split(&text).chunks(BATCH_LINES) {
            out.reserve(batch.len());
            if is_worth_threads(batch) {
                for line in batch.par_iter().with_min_len(PARALLEL_LINES / 2).map(Line::parse).collect::<Vec<_>>() {
                    self.router.handle(line, out);
                }
            } else {
                read_in_turn(&mut self.router, batch, out);
            }
        }
    }

    /// The input has gone quiet: releases a diagnostic or a list of outputs whose end is not marked.
    pub fn settle(&mut self, now: Millis, out: &mut Vec<Entry>) {
        self.router.emitter.time.wall = now;
        self.router.flush(false, out);
    }

    pub fn finish(&mut self, now: Millis, out: &mut Vec<Entry>) {
        self.read(if self.lines.is_mid_line() { "\n" } else { "" }, now, out);
        self.router.finish(out);
    }

    /// Those that have been read since the last call. A live run's debug log has a reader of its own.
    pub fn take_debug_entries(&mut self) -> Vec<DebugEntry> {
        std::mem::take(&mut self.router.debug_entries)
    }

    /// The Terragrunt unit that the run belongs to.
    pub fn unit(&self, run: usize) -> Option<&str> {
        self.router.emitter.unit(run)
    }
}

/// A message of a provisioner's output closes all that was open, and cannot begin or end a run. So the next such
/// message belongs to the same run, and need not be routed.
fn read_in_turn(router: &mut StreamRouter, lines: &[Raw], out: &mut Vec<Entry>) {
    let is_output = |kind: &Kind| matches!(kind, Kind::Output { .. });
    let (mut printing_run, mut addresses) = (None, HashMap::default());
    for raw in lines {
        let json = raw.text.filter(|text| text.starts_with('{')).map(|text| text.trim_end_matches('\r'));
        if let Some((run, json)) = printing_run.zip(json)
            && let Some((at, resource, text)) = stream::provisioner_output(json)
            && let Some(address) = addresses.entry(resource).or_insert_with(|| stream::address_of(resource)).clone()
            // The router has to see that a wait for a host has ended.
            && text != "Connected!"
        {
            router.emitter.push_next(run, at, Kind::Output { address, text }, out);
            continue;
        }
        let (line, earlier) = (Line::parse(raw), out.len());
        let prints =
            json.is_some() && matches!(&line.body, Body::Message(it) if it.kind.as_ref().is_some_and(is_output));
        router.handle(line, out);
        printing_run = out[earlier..].last().filter(|it| prints && is_output(&it.event.kind)).map(|it| it.run);
    }
}

/// A message that is picked out is read in less time than it takes to hand it to another thread and back.
fn is_worth_threads(lines: &[Raw]) -> bool {
    let is_slow = |text: &str| !text.starts_with('{') || !stream::is_picked_out(text.trim_end_matches('\r'));
    lines.iter().filter(|line| line.text.is_some_and(is_slow)).count() >= PARALLEL_LINES.max(lines.len() / 4)
}
