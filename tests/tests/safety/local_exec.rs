//! A `local-exec` cannot tell that it is being watched.

use std::thread::sleep;
use std::time::Duration;

use applywatch_tests::{APPLY, Launch, Port, Signal, provisioned, sealed};

#[test]
fn one_that_asks_on_the_terminal_still_can() {
    sealed(|lab| {
        let main = r#"resource "terraform_data" "asks" {
          provisioner "local-exec" {
            command = "printf 'Your %s? ' name > /dev/tty; read name < /dev/tty; echo $name > answer"
          }
        }"#;
        let project = lab.project("site", main);
        let terminal = project.terminal();
        terminal.enter("applywatch apply -auto-approve; echo status $?");
        // The question has to outlast whatever applywatch draws while the user reads it.
        project.await_report("the provisioner", |report| report.reached("terraform_data.asks", "created"));
        terminal.await_text("Your name?");
        sleep(Duration::from_millis(1200));
        assert!(terminal.text().contains("Your name?"), "{}", terminal.text());
        terminal.enter("staging");
        terminal.await_text("status 0");
        assert_eq!(project.read("answer"), "staging\n");
    });
}

#[test]
fn it_inherits_the_same_descriptors_limits_and_mask() {
    sealed(|lab| {
        let main = r#"resource "terraform_data" "looks" {
          provisioner "local-exec" { command = "(ls /proc/self/fd; ulimit -a; umask; pwd | xargs dirname) > seen" }
        }"#;
        let [alone, watched] = ["terraform", "applywatch"].map(|program| {
            let project = lab.project(program, main);
            project.shell(&format!("ulimit -Sn 512; {program} apply -auto-approve")).run().success();
            project.read("seen")
        });
        assert_eq!(watched, alone);
    });
}

#[test]
fn a_nested_terraform_is_neither_changed_nor_mixed_in() {
    sealed(|lab| {
        let (outer, inner) = (lab.host("outer"), lab.host("inner"));
        outer.set_port(22, Port::Drop);
        let nesting = r#"resource "terraform_data" "nesting" {
          provisioner "local-exec" {
            command = "terraform -chdir=inner apply -auto-approve -json 2> inner.err; terraform -chdir=inner apply -auto-approve; touch nested"
          }
        }"#;
        let project = lab.project("site", &(provisioned("outer", &outer.ip, &[]) + nesting));
        project.write("inner/main.tf", provisioned("inner", &inner.ip, &[("timeout", "\"2s\"")]));

        let apply = project.shell(&format!("exec applywatch {}", APPLY.join(" "))).start();
        project.await_report("the nested runs and the silent port", |report| {
            report.reached("terraform_data.nesting", "completed")
                && report.finding("terraform_data.outer", "port_silent").is_some()
        });
        apply.signal(Signal::SIGINT);
        apply.wait().code(1);

        assert_eq!(project.read("inner.err"), "", "the nested Terraform was made to log");
        let report = project.report();
        assert_eq!(report.addresses().len(), 2, "{report}");
        assert_eq!(report.codes("terraform_data.outer"), ["port_silent"]);
        assert!(!report.resource("terraform_data.outer").to_string().contains(&inner.ip), "{report}");
        assert_eq!(project.runs().len(), 1);
    });
}

#[test]
fn a_nested_applywatch_records_a_run_of_its_own() {
    sealed(|lab| {
        let main = r#"resource "terraform_data" "nesting" {
          provisioner "local-exec" { command = "applywatch -chdir=inner apply -auto-approve" }
        }"#;
        let project = lab.project("site", main).env("APPLYWATCH_RUN_ID", "outer");
        project.write("inner/main.tf", r#"resource "terraform_data" "inner" {}"#);
        project.shell("applywatch apply -auto-approve").run().success();
        assert_eq!(project.report_of("outer").addresses(), ["terraform_data.nesting"]);
        assert_eq!(project.report().addresses(), ["terraform_data.inner"]);
    });
}

#[test]
fn a_daemon_that_it_leaves_behind_lives_on_and_delays_nothing() {
    sealed(|lab| {
        let main = r#"resource "terraform_data" "tunnel" {
          provisioner "local-exec" { command = "sleep infinity > /dev/null 2>&1 & echo $! > pid" }
        }"#;
        let project = lab.project("site", main);
        project.shell("applywatch apply -auto-approve 2>&1 | cat && kill -0 $(cat pid)").run().success();
        assert_eq!(project.report()["status"], "succeeded");
    });
}
