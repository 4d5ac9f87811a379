//! Unattended runs: plain lines, a job summary, and stopping early.

use applywatch_tests::{APPLY, Launch, gated, provisioned, sealed};

#[test]
fn output_is_plain_and_the_job_summary_is_added_to() {
    sealed(|lab| {
        let host = lab.host("web");
        let project = lab.project("site", &provisioned("web", &host.ip, &[("timeout", "\"1s\"")]));
        let summary = project.write("summary.md", "An earlier step wrote this.\n");
        let apply = project.applywatch(APPLY).env("CI", "true").env("GITHUB_STEP_SUMMARY", summary).run().code(1);
        assert!(!apply.to_string().contains(['\x1b', '\r']), "{apply}");

        let markdown = project.applywatch(&["report", "last", "--format", "markdown"]).run().success();
        let (summary, markdown) = (project.read("summary.md"), markdown.says("port_refused").stdout);
        assert!(summary.starts_with("An earlier step") && summary.contains(markdown.trim()), "{summary}");
    });
}

#[test]
fn fail_fast_interrupts_once_at_a_certain_finding() {
    sealed(|lab| {
        let host = lab.host("web");
        host.sshd().option("Ciphers aes256-cbc").start();
        let main = provisioned("web", &host.ip, &[("timeout", "\"1h\"")]) + &gated("held");
        let by_flag = lab.project("flag", &main);
        let by_variable = lab.project("variable", &main).env("APPLYWATCH_FAIL_FAST", "1");
        for (project, flags) in [(by_flag, &["--fail-fast"][..]), (by_variable, &[])] {
            let apply = project.applywatch(APPLY).args(flags).run().code(1).complains("algorithm_mismatch");
            assert!(!apply.to_string().contains("Two interrupts"), "{apply}");
            assert_eq!(project.report()["status"], "interrupted");
            assert!(project.state().contains(&"terraform_data.web".to_owned()));
        }
    });
}

#[test]
fn fail_fast_waits_for_a_provider_that_is_creating() {
    sealed(|lab| {
        let host = lab.host("web");
        host.sshd().option("Ciphers aes256-cbc").start();
        let slow = r#"resource "time_sleep" "slow" { create_duration = "5s" }"#;
        let project = lab.project("site", &(provisioned("web", &host.ip, &[("timeout", "\"1h\"")]) + slow));
        project.init();
        project.applywatch(APPLY).arg("--fail-fast").run().code(1).complains("algorithm_mismatch");
        assert_eq!(project.report().resource("time_sleep.slow")["status"], "succeeded");
    });
}

#[test]
fn fail_fast_lets_a_host_boot() {
    sealed(|lab| {
        let host = lab.host("web");
        let project = lab.project("site", &provisioned("web", &host.ip, &[]));
        let apply = project.applywatch(APPLY).arg("--fail-fast").start();
        apply.await_output("port_refused");
        host.sshd().authorized("").start();
        apply.await_output("auth_rejected");
        host.authorize(22, &lab.key.public());
        apply.wait().success();
    });
}
