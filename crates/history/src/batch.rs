//! The stored form of consecutive events.
//!
//! Lines of output are nearly all of a large run and the fold needs none of them, so they are kept apart,
//! in columns. Each reader decompresses only the parts that it needs.

use std::sync::Arc;

use applywatch_model::{Event, Kind, Millis};
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use ts_rs::TS;
use zstd::bulk::{Compressor, Decompressor};

use crate::Error;
use crate::database::to_json;

/// The most events in a batch. It bounds what a reader holds at once.
pub(crate) const BATCH_EVENTS: usize = 32_768;

/// zstd's fastest ordinary level. Higher ones gain little on log text.
pub(crate) const LEVEL: i32 = 1;

/// A line from a provisioner, with its colours, or from Terraform's log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export, rename = "OutputLine")]
pub struct Line {
    pub at: Millis,
    pub text: String,
}

/// Each part is a checksummed zstd frame, or empty when it would hold nothing.
#[derive(Default)]
pub(crate) struct Batch {
    /// Every event that is not a line, as JSON.
    pub structure: Vec<u8>,
    /// Who printed lines, as JSON: addresses, and null for Terraform itself.
    pub speakers: Vec<u8>,
    /// A [`Layout`], as JSON.
    pub layout: Vec<u8>,
    /// The lines, each followed by a newline.
    pub text: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
struct Layout {
    /// For each other event, how many lines came before it.
    places: Vec<usize>,
    /// For each line: the time since the one before, an index into the speakers, and its length.
    delays: Vec<Millis>,
    speakers: Vec<usize>,
    lengths: Vec<usize>,
}

impl Layout {
    fn lines<'a>(&'a self, mut text: &'a str) -> impl Iterator<Item = (Millis, usize, &'a str)> {
        let mut at: Millis = 0;
        self.delays.iter().zip(&self.speakers).zip(&self.lengths).map_while(move |((&delay, &speaker), &length)| {
            let (line, rest) = text.split_at_checked(length)?;
            text = rest.strip_prefix('\n')?;
            at = at.wrapping_add(delay);
            Some((at, speaker, line))
        })
    }
}

/// The speaker and text of an event that is a line.
pub(crate) fn as_line(kind: &Kind) -> Option<(Option<&str>, &str)> {
    match kind {
        Kind::Output { address, text } => Some((Some(address), text)),
        Kind::Log { text } => Some((None, text)),
        _ => None,
    }
}

pub(crate) struct Packer(Compressor<'static>);

impl Packer {
    pub fn new() -> Self {
        let mut compressor = Compressor::new(LEVEL).expect("zstd has this level");
        compressor.include_checksum(true).expect("zstd has checksums");
        Self(compressor)
    }

    pub fn pack(&mut self, events: &[Event]) -> Batch {
        let (mut structure, mut speakers, mut text) = (Vec::new(), Vec::new(), String::new());
        let (mut layout, mut known, mut previous) = (Layout::default(), HashMap::default(), 0);
        for event in events {
            let Some((speaker, line)) = as_line(&event.kind) else {
                layout.places.push(layout.lengths.len());
                structure.push(event);
                continue;
            };
            layout.speakers.push(*known.entry(speaker).or_insert_with(|| {
                speakers.push(speaker);
                speakers.len() - 1
            }));
            layout.delays.push(event.at.wrapping_sub(previous));
            layout.lengths.push(line.len());
            text.push_str(line);
            text.push('\n');
            previous = event.at;
        }
        let mut batch = Batch::default();
        if !structure.is_empty() {
            batch.structure = self.compress(&to_json(&structure));
        }
        if !text.is_empty() {
            batch.speakers = self.compress(&to_json(&speakers));
            batch.layout = self.compress(&to_json(&layout));
            batch.text = self.compress(&text);
        }
        batch
    }

    fn compress(&mut self, part: &str) -> Vec<u8> {
        self.0.compress(part.as_bytes()).expect("the buffer has room for zstd's worst case")
    }
}

/// The size of a part that is not empty, as its frame's header gives it.
pub(crate) fn unpacked_size(part: &[u8]) -> Result<usize, Error> {
    let size = zstd::zstd_safe::get_frame_content_size(part).ok().flatten();
    size.and_then(|size| size.try_into().ok()).ok_or_else(|| Error::damaged_run("bad frame"))
}

#[derive(Default)]
pub(crate) struct Unpacker(Decompressor<'static>);

impl Unpacker {
    pub fn text(&mut self, part: &[u8]) -> Result<String, Error> {
        let mut bytes = Vec::new();
        if !part.is_empty() {
            bytes.try_reserve_exact(unpacked_size(part)?).map_err(Error::damaged_run)?;
            self.0.decompress_to_buffer(part, &mut bytes).map_err(Error::damaged_run)?;
        }
        String::from_utf8(bytes).map_err(Error::damaged_run)
    }

    fn json<T: DeserializeOwned + Default>(&mut self, part: &[u8]) -> Result<T, Error> {
        if part.is_empty() {
            return Ok(T::default());
        }
        serde_json::from_str(&self.text(part)?).map_err(Error::damaged_run)
    }

    /// The events that are not lines.
    pub fn structure(&mut self, batch: &Batch) -> Result<Vec<Event>, Error> {
        self.json(&batch.structure).or_else(|_| {
            // Slower, and needed only where a newer applywatch has written an event that this one does not know.
            let each: Vec<Box<RawValue>> = self.json(&batch.structure)?;
            each.iter().map(|json| Event::from_json(json.get().as_bytes()).map_err(Error::damaged_run)).collect()
        })
    }

    /// What one resource printed, or without an address, the log lines.
    pub fn lines(&mut self, batch: &Batch, address: Option<&str>) -> Result<Vec<Line>, Error> {
        let speakers: Vec<Option<String>> = self.json(&batch.speakers)?;
        let Some(wanted) = speakers.iter().position(|speaker| speaker.as_deref() == address) else {
            return Ok(Vec::new());
        };
        let (layout, text): (Layout, _) = (self.json(&batch.layout)?, self.text(&batch.text)?);
        let lines = layout.lines(&text).filter(|&(_, speaker, _)| speaker == wanted);
        Ok(lines.map(|(at, _, text)| Line { at, text: text.to_owned() }).collect())
    }

    /// The events that were packed, in their order.
    pub fn events(&mut self, batch: &Batch) -> Result<Vec<Event>, Error> {
        let structure = self.structure(batch)?;
        let speakers: Vec<Option<Arc<str>>> = self.json(&batch.speakers)?;
        let (layout, text): (Layout, _) = (self.json(&batch.layout)?, self.text(&batch.text)?);
        let mut lines = layout.lines(&text).map(|(at, speaker, text)| {
            let text = text.to_owned();
            match speakers.get(speaker).cloned().flatten() {
                Some(address) => Event { at, kind: Kind::Output { address, text } },
                None => Event { at, kind: Kind::Log { text } },
            }
        });
        let (mut events, mut taken) = (Vec::new(), 0);
        for (index, event) in structure.into_iter().enumerate() {
            let place = layout.places.get(index).map_or(taken, |&place| place.max(taken));
            events.extend(lines.by_ref().take(place - taken));
            events.push(event);
            taken = place;
        }
        events.extend(lines);
        Ok(events)
    }
}
