//! Past a limit applywatch keeps less and says so. It never stops Terraform, and its memory stays bounded.

use std::fs;

use applywatch_tests::{APPLY, Job, Launch, Project, sealed};

use crate::aftermath::assert_no_spool;

const MEMORY_CAP_KIB: usize = 300 << 10;

#[track_caller]
fn assert_memory_is_bounded(job: &Job) {
    let status = fs::read_to_string(format!("/proc/{}/status", job.pid())).unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak.parse::<usize>().unwrap() < MEMORY_CAP_KIB, "the peak was {peak} KiB");
}

/// The stream of a small apply, cut in two while its provisioner runs, and one line of that provisioner's output.
fn halves(project: &Project) -> (String, String, String) {
    let stream = project.terraform(&["apply", "-auto-approve", "-json"]).run().success().stdout;
    let line = stream.lines().rfind(|line| line.contains("provision_progress")).unwrap();
    let (head, tail) = stream.split_once(line).unwrap();
    (head.to_owned(), format!("{line}\n"), tail.to_owned())
}

const ECHO: &str = r#"resource "terraform_data" "one" {
  provisioner "local-exec" { command = "echo text" }
}"#;

#[test]
fn an_endless_line_and_deep_nesting_are_dropped() {
    sealed(|lab| {
        let project = lab.project("site", ECHO);
        let (head, _, tail) = halves(&project);
        let mut watch = project.applywatch(&["watch", "-"]).start();
        watch.send(head);
        let mebibyte = vec![b'x'; 1 << 20];
        for _ in 0..320 {
            watch.send(&mebibyte);
        }
        watch.send(format!("\n{{\"type\":\"outputs\",\"outputs\":{}\n{tail}", "[".repeat(100_000)));
        let report = project.await_report("the rest", |report| report.reached("terraform_data.one", "completed"));
        assert_memory_is_bounded(&watch);
        assert!(report["notices"].to_string().contains("16 MiB"), "{report}");
        watch.wait().success();
        assert_eq!(project.report()["status"], "succeeded");
    });
}

#[test]
fn a_flood_of_output_is_cut_and_the_run_is_whole() {
    sealed(|lab| {
        let project = lab.project("site", ECHO);
        let (head, line, tail) = halves(&project);
        let mut watch = project.applywatch(&["watch", "-"]).start();
        watch.send([head, line.repeat(60_000), tail].concat());
        let report = project.await_report("the rest", |report| report.reached("terraform_data.one", "completed"));
        assert_memory_is_bounded(&watch);
        assert!(report["notices"].to_string().contains("lines a second"), "{report}");
        watch.wait().success();
        assert_eq!(project.report()["status"], "succeeded");
    });
}

#[test]
fn a_line_past_the_limit_does_not_stop_a_live_apply() {
    sealed(|lab| {
        let project = lab.project("site", &format!("{ECHO}\noutput \"huge\" {{ value = file(\"huge\") }}"));
        project.write("huge", "x".repeat(17 << 20));
        project.applywatch(APPLY).run().success().says("1 added").complains("16 MiB");
        assert_eq!(project.report()["status"], "succeeded");
        assert_no_spool(&project);
    });
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    sealed(|lab| {
        let project = lab.project("site", ECHO);
        project.shell("terraform apply -auto-approve -json > huge.log; truncate -s 1T huge.log").run().success();
        for command in ["load", "check"] {
            project.shell(&format!("ulimit -d 1000000 -t 10; applywatch {command} huge.log")).run().code(2);
        }
        project.applywatch(&["load", "huge.log"]).run().complains("limit");
    });
}
