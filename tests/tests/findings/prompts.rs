//! A command that waits for an answer that Terraform cannot give.

use applywatch_tests::{APPLY, Launch, Signal, connection, sealed};

#[test]
fn a_prompt_is_named_while_it_waits() {
    sealed(|lab| {
        let web = lab.host("web");
        web.sshd().start();
        let resource = |name, script| {
            let connection = connection(&web.ip, &[("user", "\"ubuntu\"")]);
            let provisioner = format!("provisioner \"remote-exec\" {{\n inline = [{script:?}]\n}}");
            format!("resource \"terraform_data\" \"{name}\" {{\n{connection}\n{provisioner}\n}}\n")
        };
        let resources = [
            resource("password", "su -c true"),
            resource("question", "printf 'Do you want to continue? [Y/n] '; read answer"),
            resource("answered", "echo 'Do you want to continue? [Y/n]'; echo Unpacking; sleep 600"),
            resource("quiet", "sleep 600"),
        ];
        let project = lab.project("site", &resources.concat());
        let apply = project.applywatch(APPLY).start();
        let [password, question] = ["terraform_data.password", "terraform_data.question"];
        project.await_report("both prompts", |report| {
            [password, question].iter().all(|address| report.finding(address, "waiting_at_prompt").is_some())
                && report.reached("terraform_data.answered", "authenticated")
        });
        apply.signal(Signal::SIGINT);
        apply.wait().code(1);

        let report = project.report();
        for (address, says) in [(password, "a password"), (question, "a yes or no")] {
            assert_eq!(report.codes(address), ["waiting_at_prompt"], "{report}");
            let finding = report.finding(address, "waiting_at_prompt").unwrap();
            assert!(
                finding["summary"].as_str().unwrap().contains(says) && finding["resolved_at"].is_null(),
                "{finding}"
            );
        }
        for address in ["terraform_data.answered", "terraform_data.quiet"] {
            assert!(report.codes(address).is_empty(), "{report}");
        }
    });
}
