//! Terraform's output, the `-json` stream and the human form alike, as people save it.

mod lines;
mod mistaken;
mod stream;

use applywatch_model::{Event, Kind, Millis};

pub use lines::LINE_LIMIT;
pub use mistaken::mistaken;

/// What time it is on a line that does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Live,
    Saved { modified: Millis },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub run: usize,
    pub event: Event,
}

pub struct Reader {
    lines: lines::Lines,
    clock: Clock,
    last: Option<Millis>,
}

impl Reader {
    pub fn new(clock: Clock) -> Self {
        Self { lines: lines::Lines::default(), clock, last: None }
    }

    pub fn read(&mut self, text: &str, now: Millis, out: &mut Vec<Entry>) {
        for text in self.lines.split(text).into_iter().filter_map(|line| line.text) {
            let (at, kind) = match stream::parse(text) {
                stream::Parsed::Message(message) => (message.at, message.kind),
                stream::Parsed::Broken(text) => (None, Some(Kind::Log { text })),
                _ => (None, None),
            };
            let at = at.unwrap_or(match self.clock {
                Clock::Live => now,
                Clock::Saved { modified } => self.last.unwrap_or(modified),
            });
            self.last = Some(at);
            out.extend(kind.map(|kind| Entry { run: 0, event: Event { at, kind } }));
        }
    }

    pub fn pending_bytes(&self) -> usize {
        self.lines.received - self.lines.start
    }

    pub fn settle(&mut self, _now: Millis, _out: &mut Vec<Entry>) {}

    pub fn finish(&mut self, now: Millis, out: &mut Vec<Entry>) {
        self.read("\n", now, out);
        out.extend(self.last.map(|at| Entry { run: 0, event: Event { at, kind: Kind::Ended { exit_code: None } } }));
    }

    pub fn unit(&self, _run: usize) -> Option<&str> {
        None
    }
}
