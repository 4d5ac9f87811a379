//! Findings that the configuration, plan and state already prove. No packet is sent and Terraform is not started.

use std::path::Path;

use applywatch_model::{Kind, Mode, Run, RunInfo, Verdict};
use applywatch_probe::now;
use applywatch_terraform::plan::Plan;
use applywatch_terraform::workspace::Backend;

use crate::Error;
use crate::engine::Engine;
use crate::journal::Journal;
use crate::project::{Call, Project};

/// `args` are Terraform's `-var` and `-var-file` arguments. The result is a run of planned resources, which has
/// failed if a finding is certain.
pub async fn check(dir: &Path, plan: Option<&Path>, args: &[String]) -> Result<Run, Error> {
    let call = Call::in_folder(dir, &[&["plan".to_owned()], args].concat(), crate::environment())?;
    let read = |path: &Path| {
        Plan::read(path).map_err(|error| Error::Plan(format!("cannot check {}: {error}", path.display())))
    };
    let mut project = Project::with_plan(call, plan.map(read).transpose()?);
    if project.config.is_empty() {
        return Err(Error::NoConfiguration(project.call.dir));
    }
    if plan.is_none() && !matches!(project.workspace.backend, Backend::Local { .. }) {
        project
            .problems
            .push("The state is remote and was not fetched; check a saved plan to take it into account.".to_owned());
    }
    let info = RunInfo { operation: "plan".to_owned(), ..project.info(Mode::Ran) };
    let mut engine = Engine::new(Journal::unkept(now(), info));
    engine.attach(project, false).await;
    engine.foresee(now()).await;
    let run = engine.run();
    let mut findings = run.resources.values().flat_map(|resource| &resource.findings).chain(&run.findings);
    let doomed = findings.any(|finding| finding.verdict == Verdict::Certain);
    engine.journal.write(now(), Kind::Ended { exit_code: Some(doomed.into()) });
    Ok(engine.journal.run)
}
