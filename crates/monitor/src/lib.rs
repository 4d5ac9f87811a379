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

mod outlet;
mod processes;
mod project;
mod recorder;
mod recover;
mod reprobe;
mod spool;
mod tail;
mod watch;

use applywatch_platform::{Env, environment};
pub use binary::find_terraform;
pub use check::check;
pub use console::{Console, Voice};
pub use error::Error;
pub use launch::launch;
pub use load::load;
pub use outlet::open_history;
pub use recover::recover;
pub use reprobe::reprobe;
pub use spool::{can_interrupt, has_spools, interrupt, is_recording, plan_folder};
pub use watch::{DRAIN_COMMAND, Watch, drain, watch};
