//! Applies started from the window: plan, review, approve, watch and stop.

use applywatch_tests::{APPLY, Launch, Project, gate, gated, provisioned, sealed, wait_until};

use crate::{HEADER, RUNS};

const SECRET: &str = "correct-horse-battery";

fn plans_kept(project: &Project) -> usize {
    project.home.join("plans").read_dir().map_or(0, Iterator::count)
}

#[test]
fn a_plan_is_reviewed_and_its_apply_outlives_the_window() {
    sealed(|lab| {
        let _display = lab.display();
        let main = format!(
            r#"variable "size" {{}}
variable "seed" {{
  sensitive = true
}}
module "extra" {{
  source = "./extra"
}}
resource "terraform_data" "app" {{
  input = {{ size = var.size, seed = var.seed, copy = nonsensitive(var.seed) }}
  provisioner "local-exec" {{
    command = "echo $FROM_PROFILE ${{terraform.workspace}} > seen"
  }}
  {}
}}
{}"#,
            gate("app"),
            provisioned("lost", "", &[]),
        );
        let project = lab.project("shop", &main);
        project.write("extra/main.tf", "");
        project.write("envs/prod.tfvars", format!("size = \"xlarge\"\nseed = \"{SECRET}\"\n"));
        std::fs::write(lab.path("home/.profile"), "export FROM_PROFILE=credentials\n").unwrap();
        let window = project.window(&[]);

        window.plan(&project);
        window.sees("main", "No value for required variable");
        window.press("Back");
        window.press("envs/prod.tfvars");
        window.press("Plan");
        window.press("Run init and plan");
        window.sees("main", "host_empty");
        window.sees("main li", "input.size");
        let review = window.texts("main").concat();
        assert!(review.contains("\"xlarge\"") && review.contains("input.copy (sensitive)"), "{review}");
        assert!(review.contains("2 to create") && !review.contains(SECRET), "{review}");
        assert_eq!(plans_kept(&project), 1);
        window.press("Discard");
        wait_until("the plan to be deleted", || plans_kept(&project) == 0);

        window.fill("Workspace", "blue");
        window.fill("Targets", "terraform_data.app");
        window.press("Plan");
        window.sees("main", "1 to create");
        window.press("Approve and apply");
        project.await_gate("app");
        window.sees(HEADER, "Running");
        window.kill();

        let window = project.window(&[]);
        window.sees(HEADER, "Running");
        project.open_gate("app");
        window.sees(HEADER, "Succeeded");
        assert_eq!(project.read("seen"), "credentials blue\n");
        assert_eq!(project.clone().env("TF_WORKSPACE", "blue").state(), ["terraform_data.app"]);
        assert_eq!(plans_kept(&project), 0);
        window.press("New apply");
        window.sees("[aria-label='Recent folders']", "shop");
    });
}

#[test]
fn a_saved_plan_is_applied_and_stopped_gracefully() {
    sealed(|lab| {
        let _display = lab.display();
        let later = "resource \"terraform_data\" \"later\" {\n  depends_on = [terraform_data.first]\n}\n";
        let project = lab.project("saved", &(gated("first") + later));
        project.terraform(&["plan", "-out=my.plan"]).run().success();
        let window = project.window(&[]);
        window.press("New apply");
        window.fill("Folder", &project.dir.to_string_lossy());
        window.choose("Saved plan");
        window.fill("Plan file", "missing.plan");
        window.press("Review");
        window.sees("[role=alert]", "There is no plan file at");
        window.fill("Plan file", "my.plan");
        window.press("Review");
        window.sees("main", "2 to create");
        project.terraform(&["plan", "-out=my.plan"]).run().success();
        window.press("Approve and apply");
        window.sees("[role=alert]", "my.plan has changed since this review");
        window.press("Discard");
        window.press("Review");
        window.press("Approve and apply");
        project.await_gate("first");
        window.press("Stop");
        window.sees(HEADER, "Interrupted");
        assert_eq!(project.report().resource("terraform_data.later")["status"], "skipped");
        assert!(project.dir.join("my.plan").exists(), "the user's own plan is theirs to delete");
    });
}

/// Reading a pipe that nobody writes to holds Terraform where one interrupt cannot end it.
const HELD: &str = "resource \"terraform_data\" \"held\" {\n  input = file(\"${terraform_data.pipe.output}\")\n}
resource \"terraform_data\" \"pipe\" {\n  input = \"pipe\"\n}\n";

#[test]
fn a_forced_stop_asks_first_and_planning_can_be_cancelled() {
    sealed(|lab| {
        let _display = lab.display();
        let project = lab.project("held", HELD);
        project.shell("mkfifo pipe").run().success();
        let window = project.window(&[]);
        let mut apply = project.applywatch(APPLY).start();
        let _writer = project.shell("exec 3> pipe; touch opened; sleep infinity").start();
        project.await_file("opened");
        window.press("Stop");
        window.press("Force stop");
        window.sees("dialog", "may be missing from the state");
        window.press("Cancel");
        apply.await_output("Terraform is stopping");
        assert!(apply.is_running());
        window.press("Force stop");
        window.press("Stop it now");
        apply.wait().code(1);
        window.sees(HEADER, "Interrupted");

        // A second Terraform holds the state lock, for which the window's plan then waits.
        let mut locked = lab.project("locked", &gated("holder"));
        locked.home.clone_from(&project.home);
        let _holder = locked.terraform(APPLY).start();
        locked.await_gate("holder");
        window.kill();
        let window = locked.clone().env("TF_CLI_ARGS_plan", "-lock-timeout=10m").window(&[]);
        window.plan(&locked);
        window.sees("main", "state_lock_wait");
        window.press("Cancel");
        window.sees("main", "Nothing changes until you approve");
        assert_eq!(locked.report()["status"], "interrupted");
        assert_eq!(plans_kept(&locked), 0);
        window.sees(RUNS, "locked plan");
        assert!(!window.texts(RUNS).concat().contains("no changes"), "the plan never got that far");
    });
}

#[test]
fn a_half_typed_binary_is_not_run_and_the_review_names_the_workspace() {
    sealed(|lab| {
        let _display = lab.display();
        let project = lab.project("typed", "");
        project.terraform(&["workspace", "new", "blue"]).run().success();
        let window = project.window(&[]);
        window.press("New apply");
        window.fill("Binary", "touch");
        window.fill("Folder", &project.dir.to_string_lossy());
        window.sees("main button", "blue");
        assert!(!project.dir.join("workspace").exists());

        window.fill("Binary", " ");
        window.press("Plan");
        window.sees(HEADER, "typed in workspace blue");
    });
}
