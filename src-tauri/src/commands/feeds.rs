//! A feed is a task that keeps sending to the page until the page closes it.

use std::collections::HashMap;

use serde::Serialize;
use tauri::State;
use tauri::async_runtime::{JoinHandle, Mutex, spawn};
use tauri::ipc::Channel;
use tokio::sync::watch;

use super::Answer;

/// An error is a feed's last message.
pub type Feed<T> = Channel<Answer<T>>;

#[derive(Default)]
pub struct Feeds {
    tasks: Mutex<HashMap<u32, JoinHandle<()>>>,
    /// The address whose detail the page shows.
    pub(super) selected: watch::Sender<Option<String>>,
}

impl Feeds {
    pub(super) async fn open<T, F>(&self, feed: Feed<T>, work: impl FnOnce(Feed<T>) -> F)
    where
        T: Serialize + Send + Sync + 'static,
        F: Future<Output = Answer<()>> + Send + 'static,
    {
        let (id, work) = (feed.id(), work(feed.clone()));
        let task = spawn(async move {
            if let Err(problem) = work.await {
                feed.send(Err(problem)).ok();
            }
        });
        self.tasks.lock().await.insert(id, task);
    }
}

#[tauri::command]
pub async fn close_feed(feeds: State<'_, Feeds>, id: u32) -> Answer<()> {
    if let Some(task) = feeds.tasks.lock().await.remove(&id) {
        task.abort();
    }
    Ok(())
}
