//! Every kind of change, through create, replace and destroy, on the oldest and newest supported versions.

use applywatch_tests::{APPLY, Lab, Launch, Project, Tool, sealed};

const MAIN: &str = r#"
variable "generation" { default = 1 }

module "app" {
  source   = "./app"
  for_each = toset(["eu: [west]", "us"])
}
data "terraform_remote_state" "shared" {
  backend    = "local"
  config     = { path = "shared.tfstate" }
  depends_on = [terraform_data.replaced]
}
resource "terraform_data" "updated" {
  input = var.generation
}
resource "terraform_data" "replaced" {
  triggers_replace = var.generation
  provisioner "local-exec" { command = "echo made" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo leaving"
  }
}
resource "terraform_data" "deposed" {
  triggers_replace = var.generation
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "tolerant" {
  provisioner "local-exec" {
    command    = "echo out of cheese; exit 7"
    on_failure = continue
  }
  provisioner "local-exec" { command = "true" }
}
"#;

const PLAIN_CREATE: [&str; 3] = ["started", "created", "completed"];
const PROVISIONED_DELETE: [&str; 3] = ["started", "provisioner_succeeded", "completed"];

fn life_cycle(lab: &Lab, tool: Tool) {
    let project = lab.project("site", MAIN).using(tool);
    project.write("app/main.tf", r#"resource "terraform_data" "node" { count = 2 }"#);
    project.write("shared.tfstate", r#"{"version":4,"terraform_version":"1.5.0","serial":1,"lineage":"a"}"#);
    project.init();
    create(&project);
    replace(&project);
    destroy(&project);
    assert_eq!(project.runs().len(), 3);
}

fn create(project: &Project) {
    project.applywatch(APPLY).run().success().says("8 added");
    let report = project.report();
    assert_eq!(report.addresses().len(), 9, "{report}");
    for address in report.addresses() {
        assert_eq!(report.resource(address)["status"], "succeeded", "{address}");
    }
    assert_eq!(report.milestones(r#"module.app["eu: [west]"].terraform_data.node[1]"#), PLAIN_CREATE);
    assert_eq!(report.milestones("data.terraform_remote_state.shared"), ["started", "completed"]);
    assert_eq!(
        report.milestones("terraform_data.tolerant"),
        ["started", "created", "provisioner_failed", "provisioner_succeeded", "completed"]
    );
    let dropped = report.finding("terraform_data.tolerant", "script_failed").expect("the error that Terraform drops");
    assert!(dropped.to_string().contains("out of cheese"), "{dropped}");
}

fn replace(project: &Project) {
    project.applywatch(APPLY).arg("-var=generation=2").run().success().says("2 added, 1 changed, 2 destroyed");
    let report = project.report();
    for (name, action, milestones) in [
        ("updated", "update", vec!["started", "completed"]),
        ("deposed", "replace", [&PLAIN_CREATE[..], &["started", "completed"]].concat()),
        (
            "replaced",
            "replace",
            [&PROVISIONED_DELETE[..], &["started", "created", "provisioner_succeeded", "completed"]].concat(),
        ),
    ] {
        let address = format!("terraform_data.{name}");
        assert_eq!(report.resource(&address)["action"], action);
        assert_eq!(report.resource(&address)["status"], "succeeded");
        assert_eq!(report.milestones(&address), milestones, "{name}");
    }
    assert!(!report.addresses().contains(&"terraform_data.tolerant"), "an unchanged resource is not in the run");
}

fn destroy(project: &Project) {
    let destroy = project.applywatch(&["destroy", "-auto-approve"]).run();
    destroy.success().says("leaving").says("Destroy complete! Resources: 8 destroyed.");
    let report = project.report();
    assert_eq!(report["operation"], "destroy");
    assert_eq!(report.milestones("terraform_data.replaced"), PROVISIONED_DELETE);
    assert!(report.findings().is_empty(), "{report}");
}

#[test]
fn life_cycle_under_terraform() {
    sealed(|lab| life_cycle(lab, Tool::Terraform));
}

#[test]
fn life_cycle_under_terraform_1_5() {
    sealed(|lab| life_cycle(lab, Tool::Terraform1_5));
}

#[test]
fn life_cycle_under_opentofu() {
    sealed(|lab| life_cycle(lab, Tool::Tofu));
}

#[test]
fn life_cycle_under_opentofu_1_9() {
    sealed(|lab| life_cycle(lab, Tool::Tofu1_9));
}

#[test]
fn a_failure_skips_its_dependents_and_keeps_terraforms_error() {
    sealed(|lab| {
        let main = r#"
            resource "terraform_data" "first" {
              provisioner "local-exec" { command = "echo no space left; exit 3" }
            }
            resource "terraform_data" "second" { input = terraform_data.first.id }"#;
        let project = lab.project("site", main);
        project.applywatch(APPLY).run().code(1).complains("Error: local-exec provisioner error").complains("main.tf");
        let report = project.report();
        assert_eq!(report["status"], "failed");
        assert_eq!(report.codes("terraform_data.first"), ["script_failed"]);
        assert_eq!(report.resource("terraform_data.second")["status"], "skipped");
        assert!(report.milestones("terraform_data.second").is_empty());
        project.applywatch(&["report", "last"]).run().success().says("terraform_data.first").says("no space left");
    });
}
