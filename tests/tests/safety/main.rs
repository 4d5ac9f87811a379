//! Watching never harms the apply, and keeps no secret: shown by breaking things.

mod aftermath;
mod database;
mod eager_hosts;
mod kills;
mod lab;
mod limits;
mod local_exec;
mod secrets;
mod signals;
mod twenty_runs;
