//! Whatever reads Terraform's output and status can read applywatch's.

use std::os::unix::fs::symlink;

use applywatch_tests::{APPLY, Lab, Launch, Tool, sealed};
use serde_json::Value;

const MAIN: &str = r#"
resource "terraform_data" "one" { input = { name = "web", ports = [22, 80] } }
output "name" { value = terraform_data.one.output.name }
"#;

fn output_is_terraforms_own(lab: &Lab, tool: Tool) {
    let project = lab.project("site", MAIN).using(tool);
    for arguments in [
        &["plan"][..],
        &["plan", "-no-color", "-detailed-exitcode", "-out=saved"],
        &["plan", "-var=undeclared=1"],
        &["show", "saved"],
        &["version", "-json"],
        &["-version"],
        &["workspace", "list"],
        &["apply", "-help"],
        &["state", "no-such-command"],
    ] {
        let (own, ours) = (project.terraform(arguments).run(), project.applywatch(arguments).run());
        assert_eq!((ours.status, ours.stdout, ours.stderr), (own.status, own.stdout, own.stderr), "{arguments:?}");
    }
    assert_eq!(project.runs().len(), 3, "only the plans are runs");
    project.applywatch(&["apply", "saved"]).run().success().says("1 added").says("name = \"web\"");
}

#[test]
fn plan_and_other_commands_print_what_terraform_prints() {
    sealed(|lab| output_is_terraforms_own(lab, Tool::Terraform));
}

#[test]
fn plan_and_other_commands_print_what_opentofu_prints() {
    sealed(|lab| output_is_terraforms_own(lab, Tool::Tofu));
}

#[test]
fn with_json_stdout_is_terraforms_stream() {
    sealed(|lab| {
        let [own, ours] = ["terraform", "applywatch"].map(|program| {
            let stream = lab.project(program, MAIN).shell(&format!("{program} apply -auto-approve -json")).run();
            let kind = |line| serde_json::from_str::<Value>(line).unwrap()["type"].clone();
            stream.success().stdout.lines().map(kind).collect::<Vec<_>>()
        });
        assert_eq!(ours, own);
    });
}

#[test]
fn a_link_or_a_wrapper_named_terraform_finds_the_real_one() {
    sealed(|lab| {
        let project = lab.project("site", MAIN);
        let wrapper = format!("#!/bin/sh\nexec {} \"$@\"\n", Tool::Applywatch.path().display());
        project.write("wrapper/terraform", wrapper);
        project.shell("chmod +x wrapper/terraform; mkdir link").run().success();
        symlink(Tool::Applywatch.path(), project.dir.join("link/terraform")).unwrap();
        for (folder, operation) in [("link", "apply"), ("wrapper", "destroy")] {
            let path = format!("{}/{folder}:{}", project.dir.display(), project.search_path());
            let terraform = |line| project.shell(line).env("PATH", &path).env_remove("APPLYWATCH_TERRAFORM").run();
            terraform("terraform version").success().says("Terraform v1.");
            let line = format!("terraform {operation} -auto-approve");
            terraform(&line).success();
            assert_eq!(project.report()["operation"], operation);
        }
    });
}

#[test]
fn opentofu_is_used_when_there_is_no_terraform() {
    sealed(|lab| {
        let project = lab.project("site", MAIN);
        let path = Tool::Tofu.path().with_file_name("");
        project.applywatch(APPLY).env_remove("APPLYWATCH_TERRAFORM").env("PATH", path).run().success();
        assert_eq!(project.report()["tool"]["name"], "tofu");
    });
}

#[test]
fn outputs_and_warnings_of_an_apply_come_through() {
    sealed(|lab| {
        let main = r#"
            output "hosts" { value = { web = ["a", "b"], port = 22, none = null } }
            output "text" { value = "two\nlines" }
            check "capacity" {
              assert {
                condition     = terraform_data.one.id == ""
                error_message = "Running short."
              }
            }"#;
        let [own, ours] = ["terraform", "applywatch"].map(|program| {
            let line = format!("{program} apply -auto-approve -no-color");
            let apply = lab.project(program, &format!("{MAIN}{main}")).shell(&line).run().success();
            assert!(apply.to_string().contains("Running short."), "{apply}");
            let outputs = apply.stdout.split_once("\nOutputs:").unwrap().1;
            outputs.trim().split("\n\n").next().unwrap().to_owned()
        });
        assert_eq!(ours, own);
    });
}
