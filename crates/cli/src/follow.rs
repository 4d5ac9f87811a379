//! `logs` and `events`: a run's record as lines, up to now or for as long as the run goes on.

use std::time::Duration;

use anyhow::bail;
use applywatch_history::{Cursor, History};
use applywatch_model::{Event, Kind, address};
use applywatch_monitor as monitor;
use applywatch_report::{EventLines, one_line, plain};

use crate::print_while_read;

/// How often a quiet run is checked for a recorder that has been killed.
const RECORDER_CHECK: Duration = Duration::from_secs(1);

/// Prints what provisioners printed. `wanted` is one instance, or a block or module with all of its instances.
pub async fn logs(history: &History, id: &str, wanted: Option<&str>, follow: bool) -> anyhow::Result<()> {
    let is_wanted = |address: &str| {
        let is_within = |whole: &str, part: &str| {
            whole.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        wanted.is_none_or(|wanted| is_within(address, wanted) || is_within(&address::block(address), wanted))
    };
    if let Some(wanted) = wanted {
        let run = history.run(id).await?;
        let may_yet_appear = follow && run.ended_at.is_none();
        if !may_yet_appear && !run.resources.keys().any(|address| is_wanted(address)) {
            bail!("run {id} has no resource {wanted}; `applywatch report {id}` lists those that it has");
        }
    }
    let line = |event: &Event| match &event.kind {
        Kind::Output { address, text } if Some(&**address) == wanted => plain(text) + "\n",
        Kind::Output { address, text } if is_wanted(address) => format!("{}: {}\n", one_line(address), plain(text)),
        _ => String::new(),
    };
    print_record(history, id, Reading { with_output: true, follow }, line).await
}

pub async fn events(history: &History, id: &str, follow: bool) -> anyhow::Result<()> {
    let mut lines = EventLines::default();
    print_record(history, id, Reading { with_output: false, follow }, |event| lines.next(event)).await
}

#[derive(Clone, Copy)]
struct Reading {
    with_output: bool,
    follow: bool,
}

/// Prints each event's text once, in order. Stops early when nobody reads it any more.
async fn print_record(
    history: &History,
    id: &str,
    Reading { with_output, follow }: Reading,
    mut text_of: impl FnMut(&Event) -> String,
) -> anyhow::Result<()> {
    let mut changes = follow.then(|| history.changes()).transpose()?;
    let mut cursor = Cursor::default();
    loop {
        let events = if with_output {
            history.page_after(id, &mut cursor).await?
        } else {
            history.events_after(id, &mut cursor).await?
        };
        let text: String = events.iter().map(&mut text_of).collect();
        if !print_while_read(&text)? {
            return Ok(());
        }
        changes.take_if(|_| events.iter().any(|event| matches!(event.kind, Kind::Ended { .. })));
        match &mut changes {
            _ if !events.is_empty() => {}
            None => return Ok(()),
            Some(commits) => {
                let is_quiet = tokio::time::timeout(RECORDER_CHECK, commits.next()).await.is_err();
                // Recovery writes the end of an abandoned run. An imported one that has no end never gets one.
                if is_quiet && !monitor::is_recording(history.home(), id) {
                    monitor::recover(history).await?;
                    changes = None;
                }
            }
        }
    }
}
