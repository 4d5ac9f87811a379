//! A mistake gets one line that names it, and status 2.

use std::process::Command;

use applywatch_tests::{APPLY, Launch, gated, sealed};

#[track_caller]
fn assert_refused(command: &mut Command, naming: &str) {
    let refusal = command.run().code(2).complains(naming);
    assert!(refusal.stdout.is_empty() && refusal.stderr.lines().count() == 1, "{refusal}");
}

#[test]
fn a_missing_thing_is_named() {
    sealed(|lab| {
        let project = lab.project("site", r#"resource "terraform_data" "one" {}"#);
        assert_refused(&mut project.applywatch(&["report", "last"]), "run");
        assert_refused(project.applywatch(APPLY).env("APPLYWATCH_TERRAFORM", "/no/terraform"), "/no/terraform");
        assert_refused(project.applywatch(APPLY).env_remove("APPLYWATCH_TERRAFORM").env("PATH", "/no"), "PATH");
        project.applywatch(APPLY).run().success();
        project.write("empty.log", "");
        for (arguments, naming) in [
            (&["report", "zzzz"][..], "zzzz"),
            (&["forget", "zzzz"], "zzzz"),
            (&["reprobe", "last", "terraform_data.two"], "terraform_data.two"),
            (&["reprobe", "last", "terraform_data.one"], "terraform_data.one"),
            (&["load", "absent.log"], "absent.log"),
            (&["load", "empty.log"], "empty.log"),
            (&["load", "terraform.tfstate"], "state file"),
            (&["load", "/run"], "/run"),
            (&["watch", "absent/apply.log"], "absent"),
            (&["watch", "-", "--dir", "absent"], "absent"),
            (&["check", "absent.tfplan"], "absent.tfplan"),
            (&["check", "--dir", "absent"], "absent"),
            (&["export", "last", "absent/run.applywatch"], "absent"),
            (&["export", "last", "terraform.tfstate"], "left alone"),
            (&["export", "last", "-"], "name a file"),
            (&["probe", "root@127.0.0.1", "--identity", "main.tf"], "not a private key"),
            (&["open"], "display"),
        ] {
            assert_refused(&mut project.applywatch(arguments), naming);
        }
        assert_eq!((project.runs().len(), project.state().len()), (1, 1));
    });
}

#[test]
fn a_run_is_not_merged_with_another_or_forgotten_while_it_lasts() {
    sealed(|lab| {
        let project = lab.project("site", &gated("held")).env("APPLYWATCH_RUN_ID", "job");
        let apply = project.applywatch(APPLY).start();
        project.await_report("the gate", |report| report.reached("terraform_data.held", "created"));
        assert_refused(&mut project.applywatch(&["forget", "job"]), "still going");
        project.open_gate("held");
        apply.wait().success();

        project.applywatch(&["destroy", "-auto-approve"]).run().success().complains("which another run has");
        assert_eq!(project.runs().len(), 2);
        assert_eq!(project.report_of("job")["operation"], "apply");
    });
}

#[test]
fn an_unusable_data_folder_stops_a_query_but_not_an_apply() {
    sealed(|lab| {
        let mut project = lab.project("site", r#"resource "terraform_data" "one" {}"#);
        project.home = project.write("a-file", "").join("history");
        assert_refused(&mut project.applywatch(&["runs"]), "a-file");
        project.applywatch(APPLY).run().success().says("1 added").complains("a-file");
        assert_eq!(project.state(), ["terraform_data.one"]);
    });
}

#[test]
fn terraforms_own_refusals_come_through() {
    sealed(|lab| {
        let project = lab.project("site", "resource \"terraform_data\" \"one\" {\n  input = var.absent\n}\n");
        project.applywatch(APPLY).run().code(1).complains("undeclared input variable").complains("main.tf");
        assert_eq!(project.report()["status"], "failed");
        project.applywatch(APPLY).arg("-no-such-flag").run().code(1).complains("no-such-flag");
        project.applywatch(&["apply", "-auto-aprove"]).run().code(1).complains("not defined: -auto-aprove");
        project.applywatch(&["apply", "absent.tfplan"]).run().code(1).complains("absent.tfplan");
    });
}

#[test]
fn the_values_in_an_error_are_shown_and_not_kept() {
    sealed(|lab| {
        let main =
            "variable \"region\" {}\nresource \"terraform_data\" \"one\" {\n  input = { a = 1 }[var.region]\n}\n";
        let project = lab.project("site", main).env("TF_VAR_region", "far-north");
        let apply = project.shell("applywatch apply -auto-approve 2>&1 | tee apply.log").run();
        apply.says(r#"var.region is "far-north""#);
        project.applywatch(&["load", "apply.log"]).run().success();
        for id in project.runs() {
            let report = project.report_of(&id).to_string();
            assert!(report.contains("Invalid index") && !report.contains("far-north"), "{report}");
        }
    });
}

#[test]
fn a_provisioner_cannot_steer_the_terminal() {
    sealed(|lab| {
        let main = r#"resource "terraform_data" "one" {
          provisioner "local-exec" { command = "cat hostile; exit 1" }
        }"#;
        let project = lab.project("site", main);
        project.write("hostile", "\x1b]0;title\x07\x1b[2J\u{202e}still readable\n");
        for arguments in [APPLY, &["report", "last"]] {
            let shown = project.applywatch(arguments).run().says("still readable");
            assert!(!shown.to_string().contains(['\x1b', '\x07', '\u{202e}']), "{:?}", shown.to_string());
        }
    });
}
