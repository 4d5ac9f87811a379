//! Keeps to one window for each data folder, with two files and so with no socket and no session bus.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::Context;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

/// The right to open the window. The system takes it back when the process ends, however it ends.
pub struct Instance {
    _lock: File,
    request: PathBuf,
}

fn requested(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned()).filter(|run| !run.is_empty())
}

impl Instance {
    /// Asks for a run to be shown. Returns nothing when another process has the window, and will show it.
    pub fn claim(home: &Path, run: Option<&str>) -> anyhow::Result<Option<Self>> {
        let (request, lock) = (home.join("window.request"), home.join("window.lock"));
        fs::write(&request, format!("{}\n", run.unwrap_or_default()))
            .with_context(|| format!("cannot write {}", request.display()))?;
        let file = File::create(&lock).with_context(|| format!("cannot write {}", lock.display()))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _lock: file, request })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", lock.display())),
        }
    }

    /// The run that the latest start asked for.
    pub fn requested(&self) -> Option<String> {
        requested(&self.request)
    }

    /// Calls back at each later start, for as long as the result is kept.
    pub fn listen(&self, on_start: impl Fn(Option<String>) + Send + 'static) -> notify::Result<RecommendedWatcher> {
        let request = self.request.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if event.is_ok_and(|event| event.kind.is_modify()) {
                on_start(requested(&request));
            }
        })?;
        watcher.watch(&self.request, RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }
}
