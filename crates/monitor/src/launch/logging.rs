//! Gets at Terraform's core log, without disturbing the user's own `TF_LOG*` settings.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use crate::Env;
use crate::feed::CoreFeed;
use crate::project::Call;
use crate::spool::Spool;
use crate::tail::Tail;

/// Marks `TF_LOG_CORE` and `TF_LOG_PATH` as ours, for an applywatch that a `local-exec` starts.
const OURS: &str = "APPLYWATCH_CORE_LOG";

#[derive(Default)]
pub struct Logging {
    pub feed: Option<CoreFeed>,
    /// Our log, for as long as it is where Terraform was told to put it.
    exposed: Option<PathBuf>,
}

fn setting<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    let inherited = env.contains_key(OURS)
        && env.get(OURS) == env.get("TF_LOG_PATH")
        && matches!(name, "TF_LOG_CORE" | "TF_LOG_PATH");
    env.get(name).map(String::as_str).filter(|value| !value.is_empty() && !inherited)
}

impl Logging {
    /// The core log slows a busy apply by a tenth, so it is asked for only where it is `useful`.
    pub fn arrange(command: &mut Command, call: &Call, spool: &Spool, step: usize, useful: bool) -> Self {
        let setting = |name| setting(&call.env, name);
        let level = setting("TF_LOG").or(setting("TF_LOG_CORE"));
        if level.is_some() || setting("TF_LOG_PROVIDER").is_some() {
            let path = setting("TF_LOG_PATH").map(|path| call.cwd.join(path));
            spool.update(|manifest| manifest.log_on_stderr = path.is_none());
            // Terraform takes a level that it does not know for TRACE.
            let too_quiet = ["info", "warn", "error", "off", "json"];
            let tells = level.is_some_and(|level| !too_quiet.iter().any(|quiet| level.eq_ignore_ascii_case(quiet)));
            let path = path.unwrap_or_else(|| spool.outputs(step)[1].clone());
            // Terraform appends to the user's file. It would make a missing one just as we do.
            let exists = tells
                && useful
                && File::options()
                    .create(true)
                    .append(true)
                    .open(&path)
                    .and_then(|it| it.metadata())
                    .is_ok_and(|it| it.is_file());
            let tail = exists.then(|| Tail::open(&path).and_then(Tail::at_end).ok()).flatten();
            return Self { feed: tail.map(CoreFeed::new), exposed: None };
        }
        let path = spool.path("core.log");
        let Some(tail) = useful.then(|| File::create(&path).and_then(|_| Tail::open(&path)).ok()).flatten() else {
            return Self::default();
        };
        command.env("TF_LOG_CORE", "debug").env("TF_LOG_PATH", &path).env(OURS, &path).env_remove("TF_LOG");
        Self { feed: Some(CoreFeed::new(tail)), exposed: Some(path) }
    }

    /// Moves the log aside once Terraform has it open, so that a `terraform` which a `local-exec` starts, and
    /// which inherits its name, writes to another file.
    pub fn conceal(&mut self) {
        if let Some(path) = self.exposed.take_if(|path| path.metadata().is_ok_and(|log| log.len() > 0)) {
            let _ = std::fs::rename(&path, path.with_extension("own"));
        }
    }
}
