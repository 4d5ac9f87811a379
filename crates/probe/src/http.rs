//! One HTTP request and the head of its response, leaving the rest of the stream unread.

use std::time::Duration;

use applywatch_model::{Hop, Stage};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::ladder::{Rung, Wire, closed, foreign, quote, stalled};

const HEAD_LIMIT: u64 = 32 * 1024;
const MOST_HEADERS: usize = 100;

pub struct Head {
    pub status: u16,
    /// The status line, for people.
    pub line: String,
    headers: Vec<(String, String)>,
}

impl Head {
    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

/// The value of an authorization header.
pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

pub async fn exchange(wire: &mut Wire, hop: Hop, request: &str, limit: Duration) -> Rung<Head> {
    let mut received = Vec::new();
    let talk = async {
        wire.write_all(request.as_bytes()).await.ok()?;
        wire.flush().await.ok()?;
        let mut bounded = wire.take(HEAD_LIMIT);
        while bounded.read_until(b'\n', &mut received).await.ok()? > 0 {
            let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut response = httparse::Response::new(&mut headers);
            if response.parse(&received).ok()?.is_complete() {
                let headers = response.headers.iter().map(|header| (header.name.to_owned(), quote(header.value)));
                return Some(Head { status: response.code?, line: quote(&received), headers: headers.collect() });
            }
        }
        None
    };
    match timeout(limit, talk).await {
        Ok(Some(head)) => Ok(head),
        _ if !received.is_empty() && !received.starts_with(b"HTTP/") => Err(foreign(hop, &received)),
        Ok(None) => Err(closed(hop, Stage::Banner, &quote(&received))),
        Err(_) => Err(stalled(hop, Stage::Banner, limit)),
    }
}
