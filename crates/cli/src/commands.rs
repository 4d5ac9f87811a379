//! Our own subcommands.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{anyhow, bail};
use applywatch_history::{History, Query, home};
use applywatch_model::{RunStatus, Verdict};
use applywatch_monitor::{self as monitor, Watch};
use applywatch_report::{CHECK_ID, Format, render};
use clap::CommandFactory;
use tokio::task::JoinHandle;

use crate::arguments::{Arguments, Command};
use crate::terminal::Terminal;
use crate::{complain, listing, print, probe};

const RUNS_SHOWN: usize = 50;

/// Returns the exit status.
pub async fn run(command: Command) -> anyhow::Result<i32> {
    match command {
        Command::Watch { file, dir, once } => {
            return watch(Watch { file: (file != Path::new("-")).then_some(file), dir, once }).await;
        }
        Command::Check { plan, dir, var, var_file, json } => {
            return check(&dir, plan.as_deref(), &var, &var_file, json).await;
        }
        Command::Probe(options) => return probe::run(&options).await,
        Command::Reprobe { run, address, json } => {
            let (history, id) = find(&run).await?;
            return probe::show(&monitor::reprobe(&history, &id, &address, &monitor::environment()).await?, json);
        }
        Command::Load { file } => print(&(monitor::load(&history().await?, &file).await?.join("\n") + "\n"))?,
        Command::Runs { text, limit, json } => {
            let history = history().await?;
            let mut query = Query::parse(&text.join(" "))?;
            if let Some(limit) = limit.or((!json).then_some(RUNS_SHOWN)) {
                query = query.page(limit, 0);
            }
            let runs = history.list(&query).await?;
            print(&if json {
                applywatch_report::json(&runs)
            } else {
                listing::table(&runs, !text.is_empty(), history.space_used())
            })?;
        }
        Command::Report { run, format, json } => {
            let (history, id) = find(&run).await?;
            print(&render(&id, &history.run(&id).await?, if json { Format::Json } else { format }))?;
        }
        Command::Export { run, file } => {
            let (history, id) = find(&run).await?;
            history.export(&id, &file).await?;
        }
        Command::Forget { run } => {
            let (history, id) = find(&run).await?;
            history.forget(&id).await?;
            print(&format!("Forgot run {id}.\n"))?;
        }
        Command::Open { run } => open(run).await?,
        Command::Manual => print(&crate::manual::page()?)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "applywatch", &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(0)
}

/// Opens history, and first completes any record that a killed applywatch left unfinished.
async fn history() -> anyhow::Result<History> {
    let history = History::open(&home()?).await?;
    if let Some(kept) = history.set_aside() {
        complain(&format!("the history database was damaged, and has been set aside as {}", kept.display()));
    }
    monitor::recover(&history, false).await;
    Ok(history)
}

/// The same recovery for a command that must not wait for it, or fail with it.
pub fn recover_beside() -> JoinHandle<()> {
    let needed = home().is_ok_and(|home| monitor::has_spools(&home));
    tokio::spawn(async move {
        if needed {
            let _ = history().await;
        }
    })
}

async fn find(run: &str) -> anyhow::Result<(History, String)> {
    let history = history().await?;
    let id = history.resolve(run).await?;
    Ok((history, id))
}

/// Exits 1 if a run failed, so that a pipeline that ends in `watch -` fails with its apply.
async fn watch(request: Watch) -> anyhow::Result<i32> {
    let (recovery, terminal) = (recover_beside(), Arc::new(Terminal::new()));
    let statuses = monitor::watch(&request, terminal.clone()).await;
    let _ = recovery.await;
    terminal.close();
    let ended_by_itself = request.once || request.file.is_none();
    Ok(i32::from(
        statuses?.iter().any(|status| matches!(status, RunStatus::Failed | RunStatus::Interrupted)) && ended_by_itself,
    ))
}

async fn check(
    dir: &Path,
    plan: Option<&Path>,
    values: &[String],
    files: &[String],
    json: bool,
) -> anyhow::Result<i32> {
    let mut args = Vec::new();
    for file in files {
        let path = Path::new(file).canonicalize().map_err(|error| anyhow!("cannot open {file}: {error}"))?;
        args.push(format!("-var-file={}", path.display()));
    }
    args.extend(values.iter().map(|value| format!("-var={value}")));
    let run = monitor::check(dir, plan, &args).await?;
    print(&render(CHECK_ID, &run, if json { Format::Json } else { Format::Text }))?;
    let mut findings = run.resources.values().flat_map(|resource| &resource.findings).chain(&run.findings);
    Ok(i32::from(findings.any(|finding| finding.verdict == Verdict::Certain)))
}

async fn open(run: Option<String>) -> anyhow::Result<()> {
    if !applywatch_platform::has_display() {
        bail!("there is no display to open the window on; `applywatch report` shows a run here");
    }
    let id = match run {
        Some(run) => Some(find(&run).await?.1),
        None => None,
    };
    let name = format!("applywatch-desktop{}", std::env::consts::EXE_SUFFIX);
    let beside = std::env::current_exe().map(|own| own.with_file_name(&name)).ok().filter(|path| path.is_file());
    let mut window = std::process::Command::new(beside.unwrap_or_else(|| PathBuf::from(&name)));
    applywatch_platform::detach(window.args(id).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
    window
        .spawn()
        .map(drop)
        .map_err(|error| anyhow!("cannot start {name}, which is installed apart from the command line: {error}"))
}
