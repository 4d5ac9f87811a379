//! What differs between two runs.

use std::cmp::Reverse;

use applywatch_model::time::SECOND;
use applywatch_model::{Millis, Resource, ResourceStatus, Run};
use serde::Serialize;
use ts_rs::TS;

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export, rename = "ComparisonKind")]
pub enum ChangeKind {
    /// Failed or stuck in the second run only.
    Broke,
    /// Failed or stuck in the first run, and succeeded in the second.
    Fixed,
    StillFailing,
    /// With a result in the first run, and none in the second.
    Unfinished,
    Slower,
    Faster,
    /// In the second run only.
    Added,
    Removed,
}

/// A resource in one of the two runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export, rename = "ComparisonSide")]
pub struct Side {
    pub status: ResourceStatus,
    pub duration: Option<Millis>,
    pub time_to_port: Option<Millis>,
    /// The summary of its leading finding, or of Terraform's error.
    pub cause: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export, rename = "ComparisonRow")]
pub struct ResourceChange {
    pub address: String,
    pub kind: ChangeKind,
    pub a: Option<Side>,
    pub b: Option<Side>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Comparison {
    /// By kind, and within a kind, the greatest difference in time first.
    pub changes: Vec<ResourceChange>,
    /// How many resources came out alike.
    pub unchanged: usize,
    pub duration_a: Millis,
    pub duration_b: Millis,
}

/// What changed from run `a` to run `b`.
pub fn compare(a: &Run, b: &Run) -> Comparison {
    let removed = a.resources.keys().filter(|address| !b.resources.contains_key(*address));
    let (mut changes, mut unchanged) = (Vec::new(), 0);
    for address in b.resources.keys().chain(removed) {
        let (before, after) = (a.resources.get(address), b.resources.get(address));
        match kind(before, after) {
            Some(kind) => {
                changes.push(ResourceChange {
                    address: address.clone(),
                    kind,
                    a: before.map(|it| side(it, a)),
                    b: after.map(|it| side(it, b)),
                });
            }
            None => unchanged += 1,
        }
    }
    let time = |side: &Option<Side>| side.as_ref().and_then(|side| side.duration).unwrap_or_default();
    changes.sort_by_key(|change| (change.kind, Reverse(time(&change.a).abs_diff(time(&change.b)))));
    Comparison { changes, unchanged, duration_a: a.updated_at - a.started_at, duration_b: b.updated_at - b.started_at }
}

fn kind(a: Option<&Resource>, b: Option<&Resource>) -> Option<ChangeKind> {
    let failing = |resource: &Resource| resource.status == ResourceStatus::Failed || resource.is_stuck();
    let (a, b) = match (a, b) {
        (Some(a), Some(b)) => (a, b),
        (None, Some(b)) if failing(b) => return Some(ChangeKind::Broke),
        (None, _) => return Some(ChangeKind::Added),
        (_, None) => return Some(ChangeKind::Removed),
    };
    match (failing(a), failing(b)) {
        (false, true) => Some(ChangeKind::Broke),
        (true, false) if b.status == ResourceStatus::Succeeded => Some(ChangeKind::Fixed),
        (true, true) => Some(ChangeKind::StillFailing),
        (true, false) => Some(ChangeKind::Unfinished),
        (false, false)
            if a.status == ResourceStatus::Succeeded
                && matches!(b.status, ResourceStatus::Skipped | ResourceStatus::Unknown) =>
        {
            Some(ChangeKind::Unfinished)
        }
        (false, false) => {
            // Less than a second, or than a quarter, is the ordinary noise of a cloud.
            let exceeds = |long: Millis, short: Millis| long - short >= SECOND.max(short / 4);
            let (before, after) = (duration(a)?, duration(b)?);
            let slower = exceeds(after, before).then_some(ChangeKind::Slower);
            slower.or(exceeds(before, after).then_some(ChangeKind::Faster))
        }
    }
}

fn duration(resource: &Resource) -> Option<Millis> {
    Some(resource.ended_at()? - resource.started_at()?)
}

fn side(resource: &Resource, run: &Run) -> Side {
    let error = resource.diagnostics.last().filter(|_| resource.status == ResourceStatus::Failed);
    Side {
        status: resource.status,
        duration: duration(resource),
        time_to_port: resource.time_to_port().filter(|_| !run.times_estimated),
        cause: resource.lead().map(|finding| &finding.summary).or(error.map(|error| &error.summary)).cloned(),
    }
}
