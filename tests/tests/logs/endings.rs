//! Logs of runs that did not simply apply: planned first, interrupted, locked out or cut off.

use applywatch_tests::{Launch, Signal, gated, sealed};

use crate::load;

const VIEWS: [&str; 2] = ["-json", "-no-color"];

#[test]
fn a_plan_and_its_apply_are_one_run_and_the_diff_is_not_kept() {
    sealed(|lab| {
        for view in VIEWS {
            let project = lab.project(view, r#"resource "terraform_data" "a" { input = "only-in-the-diff" }"#);
            let [plan, apply] = [["plan", view, "-out=saved"], ["apply", view, "saved"]]
                .map(|arguments| project.terraform(&arguments).run().success().stdout);
            let planned = load(&project, "plan.log", &plan);
            assert_eq!(planned.resource("terraform_data.a")["status"], "planned", "{planned}");
            let applied = load(&project, "both.log", plan + &apply);
            assert_eq!([&applied["status"], &applied.resource("terraform_data.a")["status"]], ["succeeded"; 2]);
            assert!(!applied.to_string().contains("only-in-the-diff"));
        }
    });
}

#[test]
fn a_run_that_is_locked_out_cut_off_or_interrupted_says_so() {
    sealed(|lab| {
        for view in VIEWS {
            let project = lab.project(view, &gated("held"));
            let apply = || project.shell(&format!("exec terraform apply -auto-approve {view} 2>&1"));
            let first = apply().start();
            project.await_gate("held");
            first.await_output("Executing");

            let locked = load(&project, "locked.log", apply().run().code(1).stdout);
            assert!(locked["status"] == "failed" && locked.run_finding("state_lock_wait").is_some(), "{locked}");

            let so_far = first.stdout();
            let cut = load(&project, "cut.log", &so_far[..so_far.len() - 10]);
            assert_eq!([&cut["status"], &cut.resource("terraform_data.held")["status"]], ["unknown"; 2], "{cut}");

            first.signal(Signal::SIGINT);
            let interrupted = load(&project, "interrupted.log", first.wait().stdout);
            assert_eq!(interrupted["status"], "interrupted", "{interrupted}");
            assert_eq!(interrupted.resource("terraform_data.held")["status"], "failed", "{interrupted}");
        }
    });
}
