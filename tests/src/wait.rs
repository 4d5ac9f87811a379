//! Waiting for a condition, never for a time.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it is sized for a badly overloaded machine.
const PATIENCE: Duration = Duration::from_mins(2);
/// Checks often start a process, so long waits slow down to leave the CPU to what they wait for.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Repeats `attempt` until it gives `Ok`. After two minutes, fails with `what` and the last `Err`.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(seen) => assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}\n{seen}"),
        }
        sleep((start.elapsed() / 4).clamp(Duration::from_millis(5), LONGEST_PAUSE));
    }
}

/// [`eventually`], for a condition with nothing to return or show.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || condition().then_some(()).ok_or_else(String::new));
}
