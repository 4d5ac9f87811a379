//! Reads files as they grow, and learns when they change.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use applywatch_model::Millis;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::watch;

/// Large enough to parse on every core, and small enough to keep memory flat and the timeline moving.
pub const BLOCK: u64 = 2 << 20;
/// Enough bytes to hold a timestamp, so that another run's log differs in them.
const LANDMARK: usize = 1024;

/// Turns a stream of bytes into text: UTF-8, or what its byte order mark says.
pub struct Decoder(encoding_rs::Decoder);

impl Default for Decoder {
    fn default() -> Self {
        Self(encoding_rs::UTF_8.new_decoder())
    }
}

impl Decoder {
    /// Replaces `text` with what the next bytes say.
    pub fn decode(&mut self, bytes: &[u8], text: &mut String) {
        text.clear();
        text.reserve(self.0.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.0.decode_to_string(bytes, text, false);
    }
}

pub struct Tail {
    file: File,
    offset: u64,
    decoder: Decoder,
    /// The last bytes read.
    landmark: Vec<u8>,
}

impl Tail {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, offset: 0, decoder: Decoder::default(), landmark: Vec::new() })
    }

    /// Leaves out what the file holds already.
    pub fn at_end(mut self) -> io::Result<Self> {
        self.offset = self.file.seek(SeekFrom::End(0))?;
        Ok(self)
    }

    /// How many bytes have been written and not yet read.
    pub fn unread(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len().saturating_sub(self.offset))
    }

    /// At most `limit` more bytes, as text. A failed read gives none, and the next call tries again.
    pub fn read(&mut self, limit: u64) -> String {
        let (mut bytes, mut text) = (Vec::new(), String::new());
        let _ = (&self.file).take(limit).read_to_end(&mut bytes);
        self.offset += bytes.len() as u64;
        self.landmark.extend(&bytes[bytes.len().saturating_sub(LANDMARK)..]);
        self.landmark.drain(..self.landmark.len().saturating_sub(LANDMARK));
        self.decoder.decode(&bytes, &mut text);
        text
    }

    /// Whether `path` still holds what was read. Its length cannot tell: it may have been truncated and have
    /// grown again since the last look.
    pub fn continues_in(&self, path: &Path) -> bool {
        let mut there = vec![0; self.landmark.len()];
        let read = File::open(path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.offset - there.len() as u64))?;
            file.read_exact(&mut there)?;
            Ok(file.metadata()?.len())
        });
        // Longer than the open file: another file has taken the name.
        read.is_ok_and(|length| there == self.landmark && length <= self.offset + self.unread())
    }
}

/// When a file was last written.
pub fn modified_at(path: &Path) -> Option<Millis> {
    path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok()
}

/// Tells when a file is written, created, replaced or removed. It need not exist, but its folder must.
pub struct Changes {
    _watcher: RecommendedWatcher,
    pub signal: watch::Receiver<()>,
}

impl Changes {
    pub fn of(path: &Path) -> notify::Result<Self> {
        let (changed, signal) = watch::channel(());
        let name = path.file_name().map(PathBuf::from);
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let named = |path: &PathBuf| path.file_name() == name.as_deref().map(Path::as_os_str);
            if event.is_ok_and(|event| event.need_rescan() || !event.kind.is_access() && event.paths.iter().any(named))
            {
                changed.send_replace(());
            }
        })?;
        watcher.watch(path.parent().unwrap_or(path), RecursiveMode::NonRecursive)?;
        Ok(Self { _watcher: watcher, signal })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_character_may_arrive_in_pieces_and_a_rewrite_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut file = File::create(&path).unwrap();
        let mut tail = Tail::open(&path).unwrap();
        file.write_all(b"run 1 \xc3").unwrap();
        assert_eq!(tail.read(BLOCK), "run 1 ");
        file.write_all(b"\xa9\n").unwrap();
        assert_eq!(tail.read(BLOCK), "é\n");
        assert!(tail.continues_in(&path));
        std::fs::write(&path, "run 2, which is longer\n").unwrap();
        assert!(!tail.continues_in(&path));
    }
}
