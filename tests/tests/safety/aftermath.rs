//! What a run leaves behind: its state, its spool and its record.

use std::fs;

use applywatch_history::History;
use applywatch_model::{Event, Kind};
use applywatch_tests::{Launch, Project, wait_until};

/// Waits for a Terraform that is no longer anyone's child. The lab shows only this test's processes.
pub fn await_terraform(project: &Project) {
    wait_until("Terraform's end", || !project.command("pgrep").args(["-x", "terraform"]).run().status.success());
}

/// The state has every resource, none of them tainted, and is not locked.
#[track_caller]
pub fn assert_applied(project: &Project) {
    assert!(!project.dir.join(".terraform.tfstate.lock.info").exists(), "the lock was left behind");
    project.terraform(&["plan", "-detailed-exitcode"]).run().success();
}

#[track_caller]
pub fn assert_no_spool(project: &Project) {
    let left: Vec<_> = fs::read_dir(project.home.join("spool")).into_iter().flatten().collect();
    assert!(left.is_empty(), "{left:?}");
}

/// Every stored event of a run.
pub fn events(project: &Project, run: &str) -> Vec<Event> {
    let mut events = Vec::new();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let history = History::open(&project.home).await.unwrap();
        history.replay(&history.resolve(run).await.unwrap(), |event| events.push(event)).await.unwrap();
    });
    events
}

/// The lines that provisioners printed, without Terraform's `Executing:` ones.
pub fn output(project: &Project, run: &str) -> Vec<String> {
    let line = |event: Event| match event.kind {
        Kind::Output { text, .. } if !text.starts_with("Executing:") => Some(text),
        _ => None,
    };
    events(project, run).into_iter().filter_map(line).collect()
}

/// `seq FIRST LAST`, as [`output`] gives it.
pub fn numbers(first: usize, last: usize) -> Vec<String> {
    (first..=last).map(|number| number.to_string()).collect()
}
