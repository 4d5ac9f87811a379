//! Turns growing files into what the engine hears.

use std::io;
use std::path::Path;

use applywatch_model::{Kind, Millis};
use applywatch_terraform::core_log;
use applywatch_terraform::log::{Clock, Entry, LINE_LIMIT, Reader};

use crate::engine::Heard;
use crate::spool::Spool;
use crate::tail::{BLOCK, Tail};

/// After this long without a byte, a block of human output is taken to be whole.
const QUIET: Millis = 300;

/// One log.
pub struct Feed {
    pub tail: Tail,
    pub reader: Reader,
    grew_at: Option<Millis>,
}

impl Feed {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { tail: Tail::open(path)?, reader: Reader::new(Clock::Live), grew_at: None })
    }

    pub fn read(&mut self, limit: u64, now: Millis) -> Vec<Entry> {
        let (text, mut entries) = (self.tail.read(limit.min(BLOCK)), Vec::new());
        if !text.is_empty() {
            self.grew_at = Some(now);
            self.reader.read(&text, now, &mut entries);
        } else if self.grew_at.take_if(|grew| *grew + QUIET <= now).is_some() {
            self.reader.settle(now, &mut entries);
        }
        entries
    }

    pub fn finish(&mut self, now: Millis) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.reader.finish(now, &mut entries);
        entries
    }
}

/// The core log, of which only the lines that tell of connections are ever looked at.
pub struct CoreFeed {
    tail: Tail,
    unfinished: String,
}

impl CoreFeed {
    pub fn new(tail: Tail) -> Self {
        Self { tail, unfinished: String::new() }
    }

    fn read(&mut self, limit: u64, heard: &mut Vec<Heard>) {
        self.unfinished += &self.tail.read(limit.min(4 * BLOCK));
        let whole = self.unfinished.rfind('\n').map_or(0, |end| end + 1);
        heard.extend(
            self.unfinished[..whole].lines().filter_map(core_log::parse).map(|(at, line)| Heard::Core(at, line)),
        );
        self.unfinished.drain(..if self.unfinished.len() > LINE_LIMIT { self.unfinished.len() } else { whole });
    }
}

/// All that one start of Terraform writes.
pub struct StepFeed {
    step: usize,
    outputs: [Feed; 2],
    pub core: Option<CoreFeed>,
    log_on_stderr: bool,
}

impl StepFeed {
    pub fn open(spool: &Spool, step: usize) -> io::Result<Self> {
        let [out, err] = spool.outputs(step);
        let log_on_stderr = spool.manifest().log_on_stderr;
        Ok(Self { step, outputs: [Feed::open(&out)?, Feed::open(&err)?], core: None, log_on_stderr })
    }

    /// Whether more is waiting than is worth sleeping on.
    pub fn is_behind(&self) -> bool {
        self.outputs.iter().any(|feed| feed.tail.unread() > BLOCK / 2)
    }

    pub fn has_more(&self) -> bool {
        self.outputs
            .iter()
            .map(|feed| &feed.tail)
            .chain(self.core.as_ref().map(|core| &core.tail))
            .any(|tail| tail.unread() > 0)
    }

    /// What has been written since the last call, in order of time.
    pub fn read(&mut self, now: Millis) -> Vec<Heard> {
        // The lengths are taken together, the core log's first, so that no dial is read before its provisioner's start.
        let core = self.core.as_ref().map_or(0, |core| core.tail.unread());
        let lengths = self.outputs.each_ref().map(|feed| feed.tail.unread());
        let entries = [0, 1].map(|stream| self.outputs[stream].read(lengths[stream], now));
        let mut dials = Vec::new();
        if let Some(feed) = self.core.as_mut().filter(|_| lengths[0] <= BLOCK) {
            feed.read(core, &mut dials);
        }
        // A merge, not a sort: entries keep their order whatever their times say.
        let mut dials = dials.into_iter().peekable();
        let mut heard = Vec::new();
        for entry in self.own(entries) {
            heard.extend(std::iter::from_fn(|| dials.next_if(|dial| dial.at() < entry.at())));
            heard.push(entry);
        }
        heard.extend(dials);
        heard
    }

    pub fn finish(&mut self, now: Millis) -> Vec<Heard> {
        let entries = self.outputs.each_mut().map(|feed| feed.finish(now));
        self.own(entries).collect()
    }

    /// Everything in these files belongs to one run, which ends when Terraform does.
    fn own(&self, entries: [Vec<Entry>; 2]) -> impl Iterator<Item = Heard> + use<> {
        let (step, log_on_stderr) = (self.step, self.log_on_stderr);
        entries.into_iter().enumerate().flat_map(move |(stream, entries)| {
            let keep = move |entry: &Entry| match entry.event.kind {
                Kind::Ended { .. } => false,
                Kind::Log { .. } => !(log_on_stderr && stream == 1),
                _ => true,
            };
            entries.into_iter().filter(keep).map(move |entry| Heard::Entry(2 * step + stream, entry.event))
        })
    }
}
