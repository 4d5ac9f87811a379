//! From a folder to a plan that is ready for review: `init` if asked, `plan`, `show` and `check`.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, ensure};
use applywatch_model::{Cause, Diagnostic, Event, Finding, Kind, Run, RunStatus, Severity};
use applywatch_terraform::review::Review;
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use ts_rs::TS;

use super::child::{self, Recording};
use super::{Launch, Launcher, Pending};
use crate::paths;

#[derive(Clone, Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[ts(export)]
pub enum PlanStep {
    /// A line from `init`.
    Initialising {
        line: String,
    },
    /// Planning is a run like any other, so a plan that hangs is explained too.
    Planning {
        id: String,
    },
    Reading,
}

#[derive(Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[ts(export)]
pub enum Planned {
    Ready {
        review: Review,
        /// Where the apply would happen, whether or not the user chose it.
        workspace: String,
        causes: Vec<Cause>,
        /// Terraform's own.
        warnings: Vec<Diagnostic>,
        /// Why there are no findings, if `check` failed.
        unchecked: Option<String>,
    },
    Failed {
        diagnostics: Vec<Diagnostic>,
        needs_init: bool,
    },
    Cancelled,
}

type Report<'a> = &'a (dyn Fn(PlanStep) + Sync);

impl Planned {
    fn failed(diagnostics: Vec<Diagnostic>) -> Self {
        // Terraform has a dozen errors that `init` cures, and each of them says so.
        let advises = |it: &Diagnostic| {
            let unwrapped = it.detail.replace('\n', " ");
            it.severity == Severity::Error && (unwrapped.contains("terraform init") || unwrapped.contains("tofu init"))
        };
        let needs_init = diagnostics.iter().any(advises);
        Self::Failed { diagnostics, needs_init }
    }

    /// For a command that prints its errors as plain text.
    fn refused(summary: &str, error: &anyhow::Error) -> Self {
        let (summary, detail) = (summary.to_owned(), format!("{error:#}"));
        Self::failed(vec![Diagnostic::new(Severity::Error, summary, detail)])
    }
}

impl Launcher {
    pub async fn plan(&self, mut launch: Launch, init: bool, report: Report<'_>) -> anyhow::Result<Planned> {
        let mut slot = self.pending.lock().await;
        let mut cancelled = std::pin::pin!(self.cancel.notified());
        *slot = None;
        let dir = paths::folder(&launch.dir)?;
        launch.dir = dir.to_string_lossy().into_owned();
        self.remember(&launch);
        if init {
            tokio::select! {
                done = self.init(&launch, report) => if let Err(error) = done {
                    return Ok(Planned::refused("init failed", &error));
                },
                () = &mut cancelled => return Ok(Planned::Cancelled),
            }
        }
        let folder = applywatch_monitor::plan_folder(self.history.home())?;
        let (mut file, mut warnings) = (folder.path().join("plan"), Vec::new());
        if launch.saved_plan.trim().is_empty() {
            let mut child = Recording::start(self.plan_command(&launch, &dir, &file).await?)?;
            let status = tokio::select! {
                status = async {
                    child.begun(&self.history).await?;
                    report(PlanStep::Planning { id: child.id.clone() });
                    child.wait().await
                } => status?,
                () = &mut cancelled => return child.interrupt(&self.history).await.map(|()| Planned::Cancelled),
            };
            let run = self.history.run(&child.id).await?;
            match run.status {
                RunStatus::Succeeded => warnings = run.diagnostics,
                RunStatus::Interrupted => return Ok(Planned::Cancelled),
                _ if run.has_errors() => return Ok(Planned::failed(run.diagnostics)),
                _ => return Ok(Planned::refused("The plan failed", &child.failure(status))),
            }
        } else {
            file = paths::typed(&launch.saved_plan, &dir)?;
            ensure!(file.is_file(), "there is no plan file at {}", file.display());
        }
        report(PlanStep::Reading);
        let written = super::written(&file)?;
        let (review, checked) = tokio::select! {
            both = async { tokio::join!(self.review(&launch, &file), self.check(&launch, &file)) } => both,
            () = cancelled => return Ok(Planned::Cancelled),
        };
        let review = match review {
            Ok(review) => review,
            Err(error) => return Ok(Planned::refused("The plan cannot be read", &error)),
        };
        let workspace = match launch.workspace.trim() {
            "" => self.selected_workspace(&dir).await,
            chosen => chosen.to_owned(),
        };
        *slot = Some(Pending { launch, file, written, _folder: folder });
        let unchecked = checked.as_ref().err().map(|error| format!("{error:#}"));
        Ok(Planned::Ready { review, workspace, causes: checked.unwrap_or_default(), warnings, unchecked })
    }

    async fn init(&self, launch: &Launch, report: Report<'_>) -> anyhow::Result<()> {
        let mut command = self.command(launch).await?;
        command.args(["init", "-input=false", "-no-color"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().context("cannot start applywatch")?;
        let mut lines = BufReader::new(child.stdout.take().context("init has no output")?).split(b'\n');
        let relay = async {
            while let Ok(Some(line)) = lines.next_segment().await {
                report(PlanStep::Initialising { line: child::presentable(&line) });
            }
        };
        child::accepted(tokio::join!(child.wait_with_output(), relay).0?, &[0]).map(drop)
    }

    async fn plan_command(&self, launch: &Launch, dir: &Path, out: &Path) -> anyhow::Result<tokio::process::Command> {
        let mut command = self.command(launch).await?;
        command.args(["plan", "-input=false", "-out"]).arg(out).args(launch.destroy.then_some("-destroy"));
        for file in &launch.var_files {
            let path = paths::typed(file, dir)?;
            command.arg(format!("-var-file={}", path.strip_prefix(dir).unwrap_or(&path).display()));
        }
        command.args(launch.targets.iter().map(|target| format!("-target={target}")));
        Ok(command)
    }

    async fn review(&self, launch: &Launch, plan: &Path) -> anyhow::Result<Review> {
        let mut command = self.command(launch).await?;
        command.args(["show", "-json", "-no-color"]).arg(plan);
        Ok(Review::parse(&child::ask(command, &[0]).await?)?)
    }

    async fn check(&self, launch: &Launch, plan: &Path) -> anyhow::Result<Vec<Cause>> {
        let mut command = self.command(launch).await?;
        command.args(["check", "--json"]).arg(plan);
        causes(&serde_json::from_slice(&child::ask(command, &[0, 1]).await?)?)
    }
}

/// Folds a report's findings into a run, which says each shared cause once.
fn causes(report: &Value) -> anyhow::Result<Vec<Cause>> {
    let mut run = Run::default();
    for owner in std::iter::once(report).chain(report["resources"].as_array().into_iter().flatten()) {
        for mut finding in owner["findings"].as_array().cloned().unwrap_or_default() {
            // A report writes its times as text, and a review shows none.
            finding["at"] = 0.into();
            let finding: Box<Finding> = serde_json::from_value(finding)?;
            let address = owner["address"].as_str().map(str::to_owned);
            run.apply(&Event { at: 0, kind: Kind::Finding { address, finding } });
        }
    }
    Ok(run.causes())
}
