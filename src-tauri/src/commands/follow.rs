//! The feeds that follow history: the lists of runs and of projects, one run, and one resource's output.
//!
//! Each sends at once when something happens and then pauses, because a flood of messages stops the page painting.

use std::time::Duration;

use applywatch_history::{Cursor, History, Line as StoredLine, Listing, ProjectListing, Query};
use serde::Serialize;
use tauri::State;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use ts_rs::TS;

use super::Answer;
use super::feeds::{Feed, Feeds};
use crate::view::{Line, LiveFacts, Update, Viewer};

const FRAME: Duration = Duration::from_millis(16);
const LIST_PAUSE: Duration = Duration::from_millis(250);
const ESTIMATE_PAUSE: Duration = Duration::from_secs(2);
/// Tauri makes the page fetch a message of over 8 KiB, which takes a frame longer. That is worth it only for a backlog.
const LINES_PER_MESSAGE: usize = 50;
const BACKLOG_LINES: usize = 2000;

/// Waits at least `least`, and long enough that the work since `began` takes at most half of a core.
async fn rest(began: Instant, least: Duration) {
    sleep(began.elapsed().max(least)).await;
}

#[derive(Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct RunList {
    runs: Vec<Listing>,
    more: bool,
    bytes_used: u64,
}

#[tauri::command]
pub async fn watch_runs(
    history: State<'_, History>,
    feeds: State<'_, Feeds>,
    search: String,
    limit: usize,
    feed: Feed<RunList>,
) -> Answer<()> {
    let history = history.inner().clone();
    let query = Query::parse_unfinished(&search)?.page(limit.saturating_add(1), 0);
    let work = async move |feed: Feed<RunList>| {
        let (mut changes, mut sent) = (history.changes()?, None);
        loop {
            let began = Instant::now();
            let mut runs = history.list(&query).await?;
            let more = runs.len() > limit;
            runs.truncate(limit);
            let list = RunList { runs, more, bytes_used: history.space_used() };
            if sent.as_ref() != Some(&list) {
                feed.send(Ok(sent.insert(list).clone()))?;
            }
            rest(began, LIST_PAUSE).await;
            changes.next().await;
        }
    };
    feeds.open(feed, work).await;
    Ok(())
}

#[tauri::command]
pub async fn watch_projects(
    history: State<'_, History>,
    feeds: State<'_, Feeds>,
    feed: Feed<Vec<ProjectListing>>,
) -> Answer<()> {
    let history = history.inner().clone();
    let work = async move |feed: Feed<Vec<ProjectListing>>| {
        let (mut changes, mut sent) = (history.changes()?, None);
        loop {
            let began = Instant::now();
            let projects = history.projects().await?;
            if sent.as_ref() != Some(&projects) {
                feed.send(Ok(sent.insert(projects).clone()))?;
            }
            rest(began, LIST_PAUSE).await;
            changes.next().await;
        }
    };
    feeds.open(feed, work).await;
    Ok(())
}

#[tauri::command]
pub async fn watch_run(
    history: State<'_, History>,
    feeds: State<'_, Feeds>,
    id: String,
    feed: Feed<Update>,
) -> Answer<()> {
    feeds.open(feed, |feed| follow_run(history.inner().clone(), id, feeds.selected.subscribe(), feed)).await;
    Ok(())
}

async fn follow_run(
    history: History,
    id: String,
    mut selected: watch::Receiver<Option<String>>,
    feed: Feed<Update>,
) -> Answer<()> {
    let (mut changes, mut cursor) = (history.changes()?, Cursor::default());
    let (mut viewer, mut facts) = (Viewer::default(), LiveFacts::default());
    let (mut estimate_due, mut estimate_stale) = (Instant::now() + FRAME, false);
    loop {
        let began = Instant::now();
        let events = history.events_after(&id, &mut cursor).await?;
        viewer.apply(&events);
        let live = viewer.run.ended_at.is_none();
        estimate_stale |= live && !events.is_empty();
        if estimate_stale && began >= estimate_due {
            let now = viewer.run.updated_at;
            facts.ends_at = history.estimate(&id, &viewer.run, now).await?.map(|estimate| now + estimate.remaining);
            (estimate_due, estimate_stale) = (Instant::now() + ESTIMATE_PAUSE, false);
        }
        facts.can_stop = live && applywatch_monitor::can_interrupt(history.home(), &id);
        let has_commands = viewer.tick(jiff::Timestamp::now().as_millisecond());
        let address = selected.borrow_and_update().clone();
        if let Some(update) = viewer.update(address, facts) {
            feed.send(Ok(update))?;
        }
        drop(events);
        tokio::select! {
            () = async { rest(began, FRAME).await; changes.next().await } => {}
            () = rest(began, FRAME), if viewer.has_more() => {}
            _ = selected.changed() => {}
            () = sleep_until(estimate_due), if estimate_stale => {}
            () = sleep_until(began + Duration::from_secs(1)), if has_commands => {}
        }
    }
}

#[tauri::command]
pub async fn select_resource(feeds: State<'_, Feeds>, address: Option<String>) -> Answer<()> {
    feeds.selected.send_replace(address);
    Ok(())
}

/// Without an address, the run's own log. The first message is sent even when it is empty.
#[tauri::command]
pub async fn watch_output(
    history: State<'_, History>,
    feeds: State<'_, Feeds>,
    id: String,
    address: Option<String>,
    feed: Feed<Vec<Line>>,
) -> Answer<()> {
    let history = history.inner().clone();
    let work = async move |feed: Feed<Vec<Line>>| {
        let (mut changes, mut cursor, mut first) = (history.changes()?, Cursor::default(), true);
        loop {
            let lines = history.output(&id, address.as_deref(), &mut cursor).await?;
            let shown = |lines: &[StoredLine]| Ok(lines.iter().map(|line| Line::of(line.at, &line.text)).collect());
            if std::mem::take(&mut first) || lines.len() > BACKLOG_LINES {
                feed.send(shown(&lines))?;
            } else {
                lines.chunks(LINES_PER_MESSAGE).try_for_each(|lines| feed.send(shown(lines)))?;
            }
            if lines.is_empty() { changes.next().await } else { sleep(FRAME).await }
        }
    };
    feeds.open(feed, work).await;
    Ok(())
}
