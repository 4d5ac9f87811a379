//! The engine: starts or follows Terraform, schedules probes, and records.

mod binary;
mod check;
mod console;
mod engine;
mod error;
mod feed;
mod follower;
mod journal;
mod launch;
mod load;
pub mod platform;
mod processes;
mod project;
mod recorder;
mod recover;
mod reprobe;
mod spool;
mod tail;
mod watch;

pub use binary::find_terraform;
pub use check::check;
pub use console::{Console, Voice};
pub use error::Error;
pub use launch::launch;
pub use load::load;
pub use recover::recover;
pub use reprobe::reprobe;
pub use spool::{can_interrupt, has_spools, interrupt, plan_folder};
pub use watch::{DRAIN_COMMAND, Watch, drain, watch};

/// Environment variables by name.
pub type Env = std::collections::BTreeMap<String, String>;

/// This process's environment. Terraform inherits the real one, so a variable that is not text can be left out.
pub fn environment() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// Names the id to record under, so that a program that starts applywatch can find its run.
const RUN_ID: &str = "APPLYWATCH_RUN_ID";

fn run_id(env: &Env) -> Result<String, Error> {
    let Some(id) = env.get(RUN_ID) else { return Ok(applywatch_history::new_id()) };
    applywatch_history::check_id(id)?;
    Ok(id.clone())
}
