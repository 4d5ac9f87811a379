//! What `applywatch apply` prints loads as the run that it was.

use applywatch_tests::{Launch, Project, Report, sealed};
use serde_json::{Value, json};

use crate::forms::{expected, faults};
use crate::{gist, load};

const APPROVED: &str = "applywatch apply -auto-approve";
const ASKED: &str = "echo yes | applywatch apply";

fn outline(report: &Report) -> Value {
    let mut addresses = report.addresses();
    addresses.sort_unstable();
    let resources = addresses.into_iter().map(|address| {
        let resource = report.resource(address);
        json!([address, resource["action"], resource["status"]])
    });
    let errors = report["diagnostics"].as_array().unwrap().iter();
    let errors = errors.map(|it| json!([it["severity"], it["summary"], it["detail"], it["address"], it["source"]]));
    json!([report["status"], resources.collect::<Vec<_>>(), errors.collect::<Vec<_>>(), report["outputs"]])
}

/// Runs the command, and loads what it printed.
#[track_caller]
fn reloaded(project: &Project, command: &str) -> Report {
    let log = project.shell(&format!("{command} 2>&1")).run().stdout;
    let (ran, loaded) = (project.report(), load(project, "own.log", &log));
    assert_eq!(outline(&loaded), outline(&ran), "{log}");
    project.applywatch(&["forget", loaded["id"].as_str().unwrap()]).run().success();
    loaded
}

#[test]
fn a_failed_run_keeps_its_causes() {
    sealed(|lab| {
        let host = lab.host("web");
        let _sshd = host.sshd().option("MaxStartups 100").start();
        for (name, command) in [("approved", APPROVED), ("asked", ASKED)] {
            let project = lab.project(name, &faults(&host));
            let report = reloaded(&project, command);
            assert_eq!(gist(&report), expected(), "{}\n{report}", project.read("own.log"));
        }
    });
}

#[test]
fn every_kind_of_change_and_an_error_without_a_resource_are_read() {
    sealed(|lab| {
        let before = include_str!("../../../crates/terraform/tests/fixtures/changing/before.tf");
        let after = include_str!("../../../crates/terraform/tests/fixtures/changing/after.tf");
        for (name, command) in [("approved", APPROVED), ("asked", ASKED)] {
            let project =
                lab.project(name, before).env("TF_VAR_ports", "[22]").env("TF_VAR_db_password", "named-variable");
            assert_eq!(reloaded(&project, command)["status"], "succeeded");
            project.write("terraform.tfstate.backup", project.read("terraform.tfstate"));
            project.write("main.tf", after);
            assert_eq!(reloaded(&project, command)["status"], "succeeded");
            assert_eq!(reloaded(&project, &command.replace("watch apply", "watch destroy"))["status"], "succeeded");
        }
        let broken = lab.project("broken", "output \"a\" { value = var.missing }\n");
        assert_eq!(reloaded(&broken, APPROVED)["status"], "failed");
    });
}
