//! Passes Terraform's spooled output on to ours. A reader that is slow or gone holds up this thread alone.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;

use crate::engine::TICK;

pub struct Relay {
    running: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

impl Relay {
    /// Standard error is always passed on, and standard output on request.
    pub fn start([out, err]: &[PathBuf; 2], with_stdout: bool) -> Self {
        let mut streams: Vec<(File, Box<dyn Write + Send>)> = Vec::new();
        streams.extend(File::open(out).ok().filter(|_| with_stdout).map(|file| (file, Box::new(io::stdout()) as _)));
        streams.extend(File::open(err).ok().map(|file| (file, Box::new(io::stderr()) as _)));
        let (running, ended) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            loop {
                let last = ended.recv_timeout(TICK) == Err(RecvTimeoutError::Disconnected);
                streams.retain_mut(|(from, to)| io::copy(from, to).and_then(|_| to.flush()).is_ok());
                if last {
                    break;
                }
            }
        });
        Self { running, thread }
    }

    /// Terraform has ended. The future is ready once the rest is passed on.
    pub fn finish(self) -> impl Future<Output = ()> {
        drop(self.running);
        async move { drop(tokio::task::spawn_blocking(|| self.thread.join()).await) }
    }
}
