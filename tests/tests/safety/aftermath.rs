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

/// The run's provisioners printed `seq 1 LAST`, and the record has each number once and in order.
///
/// Line breaks do not count: Terraform passes on a part of a line after 100 ms, which a loaded machine can take.
#[track_caller]
pub fn assert_counted_to(project: &Project, run: &str, last: usize) {
    let line = |event: Event| match event.kind {
        Kind::Output { text, .. } if !text.starts_with("Executing:") => Some(text),
        _ => None,
    };
    let recorded: String = events(project, run).into_iter().filter_map(line).collect();
    let printed: String = (1..=last).map(|number| number.to_string()).collect();
    assert!(recorded == printed, "output was lost or doubled: {} digits of {}", recorded.len(), printed.len());
}
