//! Follows the output of a Terraform that someone else started: a growing file, or a pipe.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use applywatch_model::RunStatus;
use applywatch_platform::Interrupts;
use applywatch_probe::now;

use crate::engine::TICK;
use crate::error::io;
use crate::feed::Feed;
use crate::follower::{Follower, Origin};
use crate::load::refuse_mistaken;
use crate::outlet::{Outlet, run_id};
use crate::processes::Process;
use crate::project::Call;
use crate::tail::{Changes, modified_at};
use crate::{Console, Error, Voice};

/// The hidden subcommand that runs [`drain`].
pub const DRAIN_COMMAND: &str = "drain-pipe";
/// Between runs, for file systems that tell of no changes.
const IDLE_TICK: Duration = Duration::from_secs(1);

pub struct Watch {
    /// Absent for standard input.
    pub file: Option<PathBuf>,
    /// The root module, if the user named it.
    pub dir: Option<PathBuf>,
    /// Stop after one run of a file.
    pub once: bool,
}

/// Returns the status of each run that was seen.
pub async fn watch(request: &Watch, console: Arc<dyn Console>) -> Result<Vec<RunStatus>, Error> {
    console.set_voice(Voice::Applywatch);
    let is_stream = |path: &&PathBuf| path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    if let Some(path) = request.file.as_ref().filter(|path| !is_stream(path)) {
        return follow_file(request, &std::path::absolute(path).map_err(io("open", path))?, &console).await;
    }
    if request.file.is_none() && io::stdin().is_terminal() {
        return Err(Error::NothingPiped);
    }
    applywatch_platform::outlive_terminal();
    let _interrupts = Interrupts::listen();
    let pipe = request.file.as_ref().map(|path| File::open(path).map_err(io("open", path))).transpose()?;
    let copy = pipe.as_ref().and_then(|pipe| pipe.try_clone().ok());
    follow_pipe(request, copy.map_or_else(Stdio::inherit, Stdio::from), &console).await.inspect_err(|_| {
        // Terraform dies, with its state unwritten, if the reader of its pipe goes away.
        let _ = pipe.map_or_else(
            || io::copy(&mut io::stdin(), &mut io::sink()),
            |mut pipe| io::copy(&mut pipe, &mut io::sink()),
        );
    })
}

/// Copies standard input to standard output, and reads on to the end whatever becomes of the output.
pub fn drain() {
    let _ = io::copy(&mut io::stdin(), &mut io::stdout());
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}

fn origin(request: &Watch, modified_at: Option<applywatch_model::Millis>) -> Result<Origin, Error> {
    let call =
        Call::in_folder(request.dir.as_deref().unwrap_or(Path::new(".")), &["apply".to_owned()], crate::environment())?;
    Ok(Origin::Live { call: Box::new(call), piped_here: request.dir.is_none() && request.file.is_none(), modified_at })
}

/// A process of its own copies the pipe to the spool, so the pipe is read to its end even if this one is killed.
async fn follow_pipe(request: &Watch, pipe: Stdio, console: &Arc<dyn Console>) -> Result<Vec<RunStatus>, Error> {
    let (origin, id) = (origin(request, None)?, run_id(&**console).await?);
    let outlet = Outlet::or_unrecorded(&id, console)?;
    let start = || {
        let (step, [out, _]) = outlet.spool.next_outputs()?;
        let mut command = Command::new(std::env::current_exe()?);
        applywatch_platform::detach(command.arg(DRAIN_COMMAND).stdin(pipe).stdout(out).stderr(Stdio::null()));
        Ok((Feed::open(&outlet.spool.outputs(step)[0])?, tokio::process::Command::from(command).spawn()?))
    };
    let (mut feed, mut copier) =
        start().inspect_err(|_| outlet.spool.remove()).map_err(io("read", Path::new("the pipe")))?;
    outlet.spool.update(|manifest| manifest.writer = copier.id().and_then(Process::of));

    let mut follower = Follower::new(outlet.clone(), origin, Some(id));
    loop {
        let rest = if follower.pump(&mut feed).await { TICK } else { Duration::ZERO };
        if tokio::time::timeout(rest, copier.wait()).await.is_ok() {
            break;
        }
    }
    follower.drain(&mut feed).await;
    outlet.close(&follower.stored);
    if follower.ended.is_empty() {
        return Err(Error::NoRun("the pipe".into()));
    }
    Ok(follower.ended.into_iter().map(|(_, status)| status).collect())
}

async fn follow_file(request: &Watch, path: &Path, console: &Arc<dyn Console>) -> Result<Vec<RunStatus>, Error> {
    origin(request, None)?;
    let folder = path.parent().unwrap_or(path);
    folder.metadata().map_err(io("open the folder", folder))?;
    let mut changes = Changes::of(&path.canonicalize().unwrap_or_else(|_| path.to_owned())).ok();
    let mut interrupts = Interrupts::listen().map_err(io("listen for", Path::new("interrupts")))?;
    let mut first_id = Some(run_id(&**console).await?);
    let mut statuses = Vec::new();
    if !path.exists() {
        console.warn(&format!("waiting for {} to be written", path.display()));
    }
    let mut existing = modified_at(path);
    // One pass for each time that the file is begun anew.
    loop {
        let id = first_id.take().unwrap_or_else(applywatch_history::new_id);
        let outlet = Outlet::or_unrecorded(&id, console)?;
        outlet.spool.update(|manifest| manifest.writer = Process::of(std::process::id()));
        let mut follower = Follower::new(outlet.clone(), origin(request, existing.take())?, Some(id.clone()));
        let mut feed: Option<Feed> = None;
        let stopped = loop {
            if feed.is_none() && path.metadata().is_ok_and(|file| file.len() > 0) {
                let opened = refuse_mistaken(path).and_then(|()| Feed::open(path).map_err(io("read", path)));
                feed = Some(opened.inspect_err(|_| outlet.spool.remove())?);
            }
            let mut rest = IDLE_TICK;
            if let Some(feed) = &mut feed {
                if !feed.tail.continues_in(path) {
                    break false;
                }
                if !follower.pump(feed).await {
                    rest = Duration::ZERO;
                } else if follower.runs().next().is_some() {
                    follower.end_finished(now()).await;
                    rest = TICK;
                }
            }
            if (request.once && !follower.ended.is_empty()) || outlet.spool.take_interrupts() > 0 {
                break true;
            }
            tokio::select! {
                () = interrupts.arrival() => break true,
                Some(()) = async { changes.as_mut()?.signal.changed().await.ok() }, if rest == IDLE_TICK => {}
                () = tokio::time::sleep(rest) => {}
            }
        };
        if let Some(feed) = &mut feed {
            follower.end_with(feed).await;
        }
        outlet.spool.remove();
        if let Err(error) = &follower.stored {
            console.warn(&format!("this run is not recorded: {error}"));
        }
        first_id = follower.ended.is_empty().then_some(id);
        statuses.extend(follower.ended.into_iter().map(|(_, status)| status));
        if stopped || (request.once && !statuses.is_empty()) {
            return Ok(statuses);
        }
    }
}
