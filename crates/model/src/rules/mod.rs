//! The rules that make findings: pure functions from what is known to what is wrong now, one file to a family.

mod configuration;
mod handshake;
mod host;
mod late;
mod local;
mod local_ssh;
mod login;
mod obstacle;
mod progress;
mod provisioner;
mod reach;
mod run;
mod script;
mod settings;
#[cfg(test)]
mod tests;

pub use configuration::configuration;
pub use host::{HostFlaw, host_flaw};
pub use late::{ready_too_late, sleep_needed};
pub use local::{Agent, AgentKey, KeyFlaw, Local, SshConfig};
pub use obstacle::needs_a_look;
pub use provisioner::{Case, diagnose};
pub use run::{LockHolder, Wait, parallelism_starved, provider_stalled, state_lock_failed, state_lock_wait};
