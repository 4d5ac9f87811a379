//! Writes a run to history in the background, so that a slow, locked or full database delays nothing else.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use applywatch_history::{Digest, History};
use applywatch_model::{Event, Redactor};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use crate::{Console, Error, open_history};

/// Past this many unwritten events, recording stops and leaves the rest to recovery from the spool.
const BACKLOG_LIMIT: usize = 500_000;
/// A reader that is not in a hurry waits at this many.
const COMFORTABLE_BACKLOG: usize = 40_000;
/// How often a failed write is tried again while the user is waiting for it.
const LAST_TRIES: usize = 1;
const RETRY_DELAY: Duration = Duration::from_millis(500);

/// Where runs are recorded.
#[derive(Clone)]
pub enum Store {
    Open(History),
    /// To be opened in the background: Terraform does not wait for it.
    At(PathBuf),
    Nowhere,
}

pub struct Batch {
    pub events: Vec<Event>,
    pub digest: Digest,
    /// How far the spool has been read, stored with the events so that recovery neither loses nor repeats one.
    pub checkpoint: String,
}

#[derive(Default)]
struct Progress {
    written: usize,
    /// In a row.
    failures: usize,
}

pub struct Recorder {
    batches: Option<mpsc::UnboundedSender<Batch>>,
    sent: usize,
    overrun: bool,
    progress: watch::Receiver<Progress>,
    task: JoinHandle<Result<Writer, Error>>,
}

impl Recorder {
    pub fn start(store: Store, id: &str, console: Arc<dyn Console>) -> Self {
        let (batches, queue) = mpsc::unbounded_channel();
        let (report, progress) = watch::channel(Progress::default());
        let writer = Writer { store, id: id.to_owned(), console, open: None };
        Self {
            batches: Some(batches),
            sent: 0,
            overrun: false,
            progress,
            task: tokio::spawn(writer.run(queue, report)),
        }
    }

    pub fn send(&mut self, batch: Batch) {
        if self.sent - self.progress.borrow().written > BACKLOG_LIMIT {
            (self.batches, self.overrun) = (None, true);
        }
        if let Some(batches) = &self.batches {
            self.sent += batch.events.len();
            let _ = batches.send(batch);
        }
    }

    /// Waits until the database has nearly caught up. Returns false if it is failing instead.
    pub async fn keep_pace(&mut self) -> bool {
        let sent = self.sent;
        let progress =
            self.progress.wait_for(|it| it.failures > LAST_TRIES || sent - it.written < COMFORTABLE_BACKLOG).await;
        progress.is_ok_and(|progress| progress.failures <= LAST_TRIES)
    }

    /// Returns once everything is stored, or the last tries have failed.
    /// With `again`, the stored run is then passed through that redactor.
    pub async fn close(self, again: Option<Redactor>) -> Result<(), Error> {
        drop(self.batches);
        let writer = self.task.await.map_err(|error| Error::History(error.to_string()))??;
        if let Some(redactor) = again {
            writer.redact(redactor).await;
        }
        if self.overrun { Err(Error::History("the history database fell too far behind".to_owned())) } else { Ok(()) }
    }
}

struct Writer {
    store: Store,
    id: String,
    console: Arc<dyn Console>,
    open: Option<applywatch_history::Recorder>,
}

impl Writer {
    async fn run(
        mut self,
        mut queue: mpsc::UnboundedReceiver<Batch>,
        report: watch::Sender<Progress>,
    ) -> Result<Self, Error> {
        while let Some(mut batch) = queue.recv().await {
            while let Some(next) = (batch.events.len() < 1000).then(|| queue.try_recv().ok()).flatten() {
                batch.events.extend(next.events);
                (batch.digest, batch.checkpoint) = (next.digest, next.checkpoint);
            }
            let mut last_tries = 0..LAST_TRIES;
            while let Err(error) = self.write(&batch).await {
                if queue.is_closed() && last_tries.next().is_none() {
                    return Err(error);
                }
                report.send_modify(|progress| progress.failures += 1);
                tokio::time::sleep(RETRY_DELAY).await;
            }
            report.send_modify(|it| *it = Progress { written: it.written + batch.events.len(), failures: 0 });
        }
        Ok(self)
    }

    /// Recovery could not make up for a failure, so the user is told what to do.
    async fn redact(self, mut redactor: Redactor) {
        let Self { store: Store::Open(history), id, console, .. } = self else { return };
        match history.rewrite(&id, move |kind| redactor.event(kind)).await {
            Ok(()) | Err(applywatch_history::Error::NoSuchRun(_)) => {}
            Err(error) => console.warn(&format!(
                "the record may hold a secret that this run made ({error}); `applywatch forget {id}` removes it"
            )),
        }
    }

    async fn write(&mut self, batch: &Batch) -> Result<(), Error> {
        if let Store::At(home) = &self.store {
            self.store = Store::Open(open_history(home, |text| self.console.warn(text)).await?);
        }
        let recorder = match (&mut self.open, &self.store) {
            (Some(recorder), _) => recorder,
            (open, Store::Open(history)) => open.insert(history.recorder(&self.id).await?),
            _ => return Ok(()),
        };
        Ok(recorder.append(&batch.events, &batch.digest, Some(&batch.checkpoint)).await?)
    }
}
