//! Where a run's events go: history, the console and the spool.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use applywatch_history::{History, check_id, home, new_id};

use crate::error::io;
use crate::recorder::Store;
use crate::spool::{self, Spool};
use crate::{Console, Error};

/// Names the id to record under, so that a program that starts applywatch can find its run.
pub(crate) const RUN_ID: &str = "APPLYWATCH_RUN_ID";
/// How long Terraform's start may wait for history to say whether an id is free.
const ID_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Outlet {
    pub store: Store,
    pub console: Arc<dyn Console>,
    pub spool: Arc<Spool>,
}

impl Outlet {
    /// With a new spool in `home`.
    pub fn new(home: &Path, id: &str, store: Store, console: &Arc<dyn Console>) -> Result<Self, Error> {
        let spool = Spool::create(home, id).map_err(io("write to", home))?;
        Ok(Self { store, console: console.clone(), spool: Arc::new(spool) })
    }

    /// The history's own spool or, if that cannot be made, a temporary one whose runs are shown but not recorded.
    pub fn or_unrecorded(id: &str, console: &Arc<dyn Console>) -> Result<Self, Error> {
        let home = home().map_err(Error::from);
        home.and_then(|home| Self::new(&home, id, Store::At(home.clone()), console)).or_else(|error| {
            console.warn(&format!("this run is not recorded: {error}"));
            let spool = Spool::temporary().map_err(io("write to", &std::env::temp_dir()))?;
            Ok(Self { store: Store::Nowhere, console: console.clone(), spool: Arc::new(spool) })
        })
    }

    /// Deletes the spool, unless it is still needed to complete the record.
    pub fn close(&self, stored: &Result<(), Error>) {
        match stored {
            Ok(()) => self.spool.remove(),
            Err(error) => {
                self.console.warn(&format!("this run is not recorded yet; the next command will try again: {error}"));
            }
        }
    }
}

/// Opens history, and warns if a damaged database had to make way.
pub async fn open_history(home: &Path, warn: impl FnOnce(&str)) -> Result<History, Error> {
    let history = History::open(home).await?;
    if let Some(kept) = history.set_aside() {
        warn(&format!("the history database was damaged, and has been set aside as {}", kept.display()));
    }
    Ok(history)
}

/// The id that the environment asks for or, if there is none or another run has it, a new one.
pub(crate) async fn run_id(console: &dyn Console) -> Result<String, Error> {
    let Some(id) = std::env::var(RUN_ID).ok().filter(|id| !id.is_empty()) else { return Ok(new_id()) };
    check_id(&id)?;
    let Ok(home) = home() else { return Ok(id) };
    let stored = async { open_history(&home, |text| console.warn(text)).await.ok()?.resolve(&id).await.ok() };
    if spool::exists(&home, &id)
        || tokio::time::timeout(ID_PATIENCE, stored).await.is_ok_and(|it| it == Some(id.clone()))
    {
        let other = new_id();
        console.warn(&format!("{RUN_ID} is {id}, which another run has, so this one is recorded as {other}"));
        return Ok(other);
    }
    Ok(id)
}
