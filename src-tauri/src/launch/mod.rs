//! Runs Terraform for the window, always through the command line in a process of its own.

mod child;
mod folder;
mod plan;
mod recent;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use applywatch_history::History;
use applywatch_platform::Env;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::sync::{Mutex, Notify, OnceCell};
use ts_rs::TS;

pub use folder::Folder;
pub use plan::{PlanStep, Planned};

use crate::paths;

/// The first argument that makes this program the command line.
pub const CLI: &str = "cli";

/// How long closing the window waits for a plan to stop. It has been interrupted, and stops by itself.
const CLOSING_PATIENCE: Duration = Duration::from_secs(2);

/// What the user chose. An empty text leaves the choice to Terraform.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(export)]
pub struct Launch {
    pub dir: String,
    pub binary: String,
    pub workspace: String,
    pub var_files: Vec<String>,
    pub targets: Vec<String>,
    pub destroy: bool,
    /// A plan made earlier, to review in place of a new one.
    pub saved_plan: String,
}

/// A plan that waits for approval.
struct Pending {
    launch: Launch,
    file: PathBuf,
    /// When the file that was reviewed had been written. The user's own can be written again before the approval.
    written: SystemTime,
    /// Dropping it deletes a plan that we made. The user's own is never in it.
    _folder: TempDir,
}

fn written(plan: &Path) -> anyhow::Result<SystemTime> {
    plan.metadata().and_then(|file| file.modified()).with_context(|| format!("cannot read {}", plan.display()))
}

pub struct Launcher {
    history: History,
    /// Found at the start: once an upgrade has replaced the file, Linux no longer gives its path.
    program: Option<PathBuf>,
    environment: OnceCell<Env>,
    /// Locked for as long as planning goes on.
    pending: Mutex<Option<Pending>>,
    cancel: Notify,
    /// Ends the wait for a followed log to begin.
    pub stop_waiting: Notify,
}

impl Launcher {
    pub fn new(history: History) -> Self {
        Self {
            history,
            program: std::env::current_exe().ok(),
            environment: OnceCell::new(),
            pending: Mutex::default(),
            cancel: Notify::new(),
            stop_waiting: Notify::new(),
        }
    }

    /// An app started from a launcher has neither the user's PATH nor their cloud credentials.
    pub async fn environment(&self) -> &Env {
        self.environment.get_or_init(applywatch_platform::login_environment).await
    }

    /// Starts the apply, and returns its id once it is being recorded.
    pub async fn approve(&self) -> anyhow::Result<String> {
        let mut slot = self.pending.lock().await;
        let pending = slot.as_ref().context("there is no plan to approve")?;
        ensure!(
            written(&pending.file)? == pending.written,
            "{} has changed since this review; discard this one, and review it again",
            pending.file.display()
        );
        let mut command = self.command(&pending.launch).await?;
        command.arg("apply").arg(&pending.file);
        let mut child = child::Recording::start(command)?;
        child.begun(&self.history).await?;
        *slot = None;
        Ok(child.id)
    }

    /// Follows a log that someone else writes, and returns the run's id once it has begun.
    pub async fn follow(&self, path: &str, dir: &str) -> anyhow::Result<Option<String>> {
        let cancelled = self.stop_waiting.notified();
        let path = paths::anywhere(path)?;
        let beside = || path.parent().unwrap_or(&path).to_string_lossy().into_owned();
        let dir = if dir.trim().is_empty() { beside() } else { dir.to_owned() };
        let mut command = self.command(&Launch { dir, ..Launch::default() }).await?;
        command.args(["watch", "--once"]).arg(&path);
        let mut child = child::Recording::start(command)?;
        tokio::select! {
            begun = child.begun(&self.history) => begun.map(|()| Some(child.id)),
            () = cancelled => child.abandon().await.map(|()| None),
        }
    }

    /// Ends planning, and deletes the plan. An apply is not touched.
    pub async fn discard(&self) {
        self.cancel.notify_waiters();
        *self.pending.lock().await = None;
    }

    pub async fn close(&self) {
        self.stop_waiting.notify_waiters();
        tokio::time::timeout(CLOSING_PATIENCE, self.discard()).await.ok();
    }
}
