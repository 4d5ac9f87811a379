//! Many runs may record at once. This takes every core, so it sorts last, after the scenarios that race a retry.

use applywatch_tests::{APPLY, Launch, Project, gate, sealed};

use crate::aftermath::{assert_counted_to, assert_no_spool};

#[test]
fn twenty_runs_at_once_share_one_history() {
    sealed(|lab| {
        let main = format!(
            r#"resource "terraform_data" "counting" {{
              {}
              provisioner "local-exec" {{ command = "seq 1 200" }}
            }}"#,
            gate("held")
        );
        let sharing = |index| {
            let mut project = lab.project(&format!("site{index}"), &main);
            project.home = lab.path("shared");
            project
        };
        let projects: Vec<Project> = (0..20).map(sharing).collect();
        let applies: Vec<_> = projects.iter().map(|project| project.applywatch(APPLY).start()).collect();
        for project in &projects {
            project.await_gate("held");
        }
        for project in &projects {
            project.open_gate("held");
        }
        for apply in applies {
            let finished = apply.wait().success();
            assert!(!finished.stderr.contains("history"), "{finished}");
        }
        let runs = projects[0].runs();
        assert_eq!(runs.len(), 20);
        for run in &runs {
            assert_eq!(projects[0].report_of(run)["status"], "succeeded");
            assert_counted_to(&projects[0], run, 200);
        }
        assert_no_spool(&projects[0]);
    });
}
