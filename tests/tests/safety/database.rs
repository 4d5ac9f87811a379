//! A history that is locked, full or damaged never costs the apply.

use std::fs;

use applywatch_tests::{APPLY, Launch, Project, Tool, gated, sealed};

use crate::aftermath::{assert_applied, assert_counted_to, assert_no_spool};

const COUNTING: &str = r#"resource "terraform_data" "counting" {
  provisioner "local-exec" { command = "seq 1 200" }
}
"#;

fn assert_recorded(project: &Project) {
    assert_eq!(project.report()["status"], "succeeded");
    assert_counted_to(project, "last", 200);
    assert_no_spool(project);
}

#[test]
fn a_locked_database_is_caught_up_later() {
    sealed(|lab| {
        let project = lab.project("site", COUNTING);
        assert!(project.runs().is_empty());
        let hold = "import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute('BEGIN EXCLUSIVE')
print('locked', flush=True)
sys.stdin.read()";
        let holder = lab.command(Tool::Python.path()).args(["-c", hold]).arg(project.home.join("history.db")).start();
        holder.await_output("locked");
        project.applywatch(APPLY).run().success().says("1 added");
        assert_applied(&project);
        holder.wait().success();
        assert_recorded(&project);
    });
}

#[test]
fn a_damaged_database_is_set_aside_untouched() {
    sealed(|lab| {
        let project = lab.project("site", COUNTING);
        let rubble = "not a database\n".repeat(1000);
        fs::create_dir_all(&project.home).unwrap();
        fs::write(project.home.join("history.db"), &rubble).unwrap();
        project.applywatch(APPLY).run().success().complains("damaged");
        assert_applied(&project);
        assert_recorded(&project);
        let mut files = fs::read_dir(&project.home).unwrap().map(|entry| fs::read(entry.unwrap().path()));
        assert!(files.any(|bytes| bytes.is_ok_and(|bytes| bytes == rubble.as_bytes())));
    });
}

/// Gives the project's history a small disk of its own, and returns the script that fills it.
fn small_disk(project: &Project) -> &'static str {
    project.shell(r#"mkdir -p "$APPLYWATCH_HOME"; mount -t tmpfs -o size=4m small "$APPLYWATCH_HOME""#).run().success();
    r#"cat /dev/zero > "$APPLYWATCH_HOME/ballast""#
}

#[test]
fn a_disk_that_is_already_full_does_not_stop_the_apply() {
    sealed(|lab| {
        let project = lab.project("site", COUNTING);
        project.shell(small_disk(&project)).run().complains("No space left");
        project.applywatch(APPLY).run().success().says("1 added");
        assert_applied(&project);
    });
}

#[test]
fn a_disk_that_fills_up_does_not_stop_the_apply() {
    sealed(|lab| {
        let noisy = r#"resource "terraform_data" "after" {
          input = terraform_data.held.id
          provisioner "local-exec" { command = "seq 1 2000" }
        }"#;
        let project = lab.project("site", &(gated("held") + noisy));
        let fill = small_disk(&project);
        let apply = project.applywatch(APPLY).start();
        project.await_gate("held");
        project.shell(fill).run().complains("No space left");
        project.open_gate("held");
        apply.wait().success().complains("applywatch: ");
        assert_applied(&project);
        fs::remove_file(project.home.join("ballast")).unwrap();
        // The end of Terraform's output had nowhere to go, so the record may not know how the run ended.
        let report = project.report();
        assert!(report["status"] == "succeeded" || report["status"] == "unknown", "{report}");
        assert_no_spool(&project);
    });
}
