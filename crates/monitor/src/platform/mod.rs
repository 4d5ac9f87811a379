//! Everything that differs between operating systems.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::avoid_emulated_gpu;
#[cfg(target_os = "linux")]
pub(crate) use linux::unanswered_requests;
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

pub(crate) use system::{Interrupts, descriptor_limit, exit_code, interrupt, outlive_terminal, private_folder};
pub use system::{detach, hand_over, has_display, login_environment};

/// Whom a signal reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    #[cfg_attr(windows, expect(dead_code, reason = "console events reach every process"))]
    OnlyUs,
    /// Our children have it too, as with Ctrl-C in a terminal.
    Everyone,
}

/// A TCP connection on which the last thing that happened was our side's sending.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unanswered {
    pub since: applywatch_model::Millis,
    /// The peer has sent something before, so the connection may merely be idle.
    pub heard_before: bool,
}

/// Only Linux tells this of another process's sockets.
#[cfg(not(target_os = "linux"))]
pub(crate) fn unanswered_requests(_now: applywatch_model::Millis) -> std::collections::HashMap<u16, Unanswered> {
    std::collections::HashMap::new()
}

/// Only WebKitGTK emulates one.
#[cfg(not(target_os = "linux"))]
pub fn avoid_emulated_gpu() {}
