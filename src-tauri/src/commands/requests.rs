//! What the desktop asks of the page, and the page of the desktop.

use serde::Serialize;
use tauri::{AppHandle, State};
use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use ts_rs::TS;

use super::Answer;
use super::feeds::Feed;

#[derive(Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[ts(export)]
pub enum Request {
    Show {
        id: String,
    },
    /// A file was dropped on the window.
    Open {
        path: String,
    },
    Warn {
        text: String,
    },
}

/// Holds requests until the page has loaded.
pub struct Requests {
    sender: UnboundedSender<Request>,
    receiver: Mutex<UnboundedReceiver<Request>>,
}

impl Default for Requests {
    fn default() -> Self {
        let (sender, receiver) = unbounded_channel();
        Self { sender, receiver: Mutex::new(receiver) }
    }
}

impl Requests {
    pub fn send(&self, request: Request) {
        self.sender.send(request).ok();
    }
}

/// Lasts as long as the page.
#[tauri::command]
pub async fn watch_requests(requests: State<'_, Requests>, feed: Feed<Request>) -> Answer<()> {
    let mut receiver = requests.receiver.lock().await;
    while let Some(request) = receiver.recv().await {
        feed.send(Ok(request))?;
    }
    Ok(())
}

#[tauri::command]
pub async fn quit(app: AppHandle) {
    app.exit(0);
}
