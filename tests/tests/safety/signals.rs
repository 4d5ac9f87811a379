//! One interrupt is one interrupt. Terraform takes a second as leave to abandon its state.

use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;

use applywatch_model::Kind;
use applywatch_tests::{Job, Lab, Launch, Project, Signal, gated, sealed, wait_until};

use crate::aftermath::{assert_no_spool, await_terraform, events};

/// An apply that outlives its first interrupt for as long as the test likes: the read of a remote state
/// cannot be cancelled, and the server does not answer.
struct Stuck {
    project: Project,
    server: TcpListener,
}

impl Stuck {
    fn new(lab: &Lab, name: &str) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let main = format!(
            r#"resource "terraform_data" "first" {{}}
            data "terraform_remote_state" "slow" {{
              backend    = "http"
              config     = {{ address = "http://{}/", retry_max = 0 }}
              depends_on = [terraform_data.first]
            }}"#,
            server.local_addr().unwrap()
        );
        Self { project: lab.project(name, &main), server }
    }

    /// Once Terraform is stuck, calls `interrupt`, and then lets the read fail.
    fn while_stuck(self, interrupt: impl FnOnce(&Project)) -> Project {
        let _request = self.server.accept().unwrap();
        self.project.await_report("the read", |report| report.reached("data.terraform_remote_state.slow", "started"));
        interrupt(&self.project);
        self.project
    }
}

/// How many interrupts Terraform has announced.
fn interrupts(project: &Project) -> usize {
    events(project, "last").iter().filter(|event| event.kind == Kind::Interrupted).count()
}

/// Then keeps Terraform alive for longer than applywatch takes to decide whether to pass a signal on.
fn await_first_interrupt(project: &Project) {
    wait_until("the recorded interrupt", || interrupts(project) > 0);
    sleep(Duration::from_millis(600));
}

#[track_caller]
fn assert_stopped_gracefully(project: &Project) {
    assert_eq!(interrupts(project), 1);
    assert_eq!(project.state(), ["terraform_data.first"]);
    assert_eq!(project.report()["status"], "interrupted");
    assert_no_spool(project);
}

#[test]
fn one_signal_is_one_interrupt_however_it_is_sent() {
    sealed(|lab| {
        for signal in [Signal::SIGINT, Signal::SIGTERM] {
            for (whom, send) in [("alone", Job::signal as fn(&Job, Signal)), ("group", Job::signal_group)] {
                let stuck = Stuck::new(lab, &format!("{signal}-{whom}"));
                let apply = stuck.project.applywatch(&["apply", "-auto-approve", "-json"]).start();
                let project = stuck.while_stuck(|project| {
                    send(&apply, signal);
                    await_first_interrupt(project);
                });
                apply.wait().code(1);
                assert_stopped_gracefully(&project);
            }
        }
    });
}

#[test]
fn ctrl_c_at_a_terminal_is_one_interrupt() {
    sealed(|lab| {
        let stuck = Stuck::new(lab, "site");
        let terminal = stuck.project.terminal();
        terminal.enter("applywatch apply -auto-approve");
        let project = stuck.while_stuck(|project| {
            terminal.press("C-c");
            await_first_interrupt(project);
        });
        await_terraform(&project);
        terminal.enter("echo status $?");
        terminal.await_text("status 1");
        assert_stopped_gracefully(&project);
    });
}

#[test]
fn a_second_signal_is_passed_on_as_the_second() {
    sealed(|lab| {
        for (whom, send) in [("alone", Job::signal as fn(&Job, Signal)), ("group", Job::signal_group)] {
            let stuck = Stuck::new(lab, whom);
            let apply = stuck.project.applywatch(&["apply", "-auto-approve", "-json"]).start();
            stuck.while_stuck(|project| {
                send(&apply, Signal::SIGINT);
                await_first_interrupt(project);
                send(&apply, Signal::SIGINT);
                apply.await_output("Two interrupts received");
            });
            apply.wait().code(1);
        }
    });
}

#[test]
fn a_suspended_run_goes_on_after_fg() {
    sealed(|lab| {
        let project = lab.project("site", &gated("held"));
        let terminal = project.terminal();
        terminal.enter("applywatch apply -auto-approve");
        project.await_gate("held");
        terminal.press("C-z");
        terminal.await_text("Stopped");
        project.open_gate("held");
        terminal.enter("fg; echo status $?");
        terminal.await_text("status 0");
        assert_eq!(interrupts(&project), 0);
    });
}
