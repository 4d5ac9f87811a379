//! Waits for Terraform and passes interrupts on. It shares nothing with the engine but a count and a flag, so
//! whatever the engine is doing, or if it fails, Terraform is still stopped when asked and its status returned.

use std::cell::Cell;
use std::io;

use applywatch_platform::{Interrupts, Reach};
use tokio::process::Child;

use super::logging::Logging;
use crate::engine::TICK;
use crate::spool::Spool;

/// What the keeper and the engine tell each other.
#[derive(Default)]
pub struct Stops {
    /// How many interrupts Terraform has had.
    pub sent: Cell<usize>,
    /// `--fail-fast` wants one, unless there has been one.
    pub wanted: Cell<bool>,
}

/// Returns the exit status.
pub async fn keep(
    mut child: Child,
    interrupts: &mut Interrupts,
    stops: &Stops,
    spool: &Spool,
    mut logging: Logging,
) -> io::Result<i32> {
    loop {
        let to_send = tokio::select! {
            biased;
            status = child.wait() => return status.map(applywatch_platform::exit_code),
            () = interrupts.arrival() => {
                let reached = interrupts.reach().await == Reach::Everyone;
                stops.sent.update(|sent| sent + usize::from(reached));
                u64::from(!reached)
            }
            () = tokio::time::sleep(TICK) => spool.take_interrupts().max(u64::from(stops.wanted.get() && stops.sent.get() == 0)),
        };
        logging.conceal();
        // Until it has been waited for, the pid is still Terraform's.
        for pid in (0..to_send).filter_map(|_| child.id()) {
            stops.sent.update(|sent| sent + 1);
            applywatch_platform::interrupt(pid);
        }
    }
}
