//! Tells every process when one of them has committed.
//!
//! SQLite writes its files before a commit is visible, so watching those would wake a reader too early.
//! A writer rings a file of its own afterwards.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::Error;
use crate::folder::Folder;

fn bell(folder: &Folder) -> PathBuf {
    folder.path().join("history.changed")
}

/// A failure is not reported: the commit stands, and listeners see it with the next one.
pub(crate) fn announce(folder: &Folder) {
    applywatch_platform::private_file().open(bell(folder)).and_then(|mut file| file.write_all(b"\n")).ok();
}

/// When any process last committed.
pub(crate) fn last_announced(folder: &Folder) -> Option<SystemTime> {
    bell(folder).metadata().and_then(|bell| bell.modified()).ok()
}

pub struct Changes {
    rung: Arc<Notify>,
    _watcher: RecommendedWatcher,
}

impl Changes {
    pub(crate) fn listen(folder: &Folder) -> Result<Self, Error> {
        let path = bell(folder);
        applywatch_platform::private_file().open(&path).map_err(Error::file("open", &path))?;
        let rung = Arc::new(Notify::new());
        let waker = Arc::clone(&rung);
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                waker.notify_one();
            }
        };
        let mut watcher = notify::recommended_watcher(on_event).map_err(Error::Listen)?;
        watcher.watch(&path, RecursiveMode::NonRecursive).map_err(Error::Listen)?;
        Ok(Self { rung, _watcher: watcher })
    }

    /// Returns once there has been a commit since it last returned. Safe to cancel.
    pub async fn next(&mut self) {
        self.rung.notified().await;
    }
}
