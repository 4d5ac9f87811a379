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

mod processes;
mod project;
mod recorder;
mod recover;
mod reprobe;
mod spool;
mod tail;
mod watch;

pub use applywatch_platform::{self as platform, Env, environment};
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

/// Names the id to record under, so that a program that starts applywatch can find its run.
const RUN_ID: &str = "APPLYWATCH_RUN_ID";

fn run_id(env: &Env) -> Result<String, Error> {
    let Some(id) = env.get(RUN_ID) else { return Ok(applywatch_history::new_id()) };
    applywatch_history::check_id(id)?;
    Ok(id.clone())
}
