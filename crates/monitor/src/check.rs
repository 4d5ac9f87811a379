//! Findings that the configuration, plan and state already prove. No packet is sent and Terraform is not started.

use std::path::Path;
use std::sync::Arc;

use applywatch_model::{Kind, Mode, Run, RunInfo};
use applywatch_probe::now;
use applywatch_terraform::plan::Plan;
use applywatch_terraform::workspace::Backend;

use crate::console::Silent;
use crate::engine::Engine;
use crate::journal::Outlet;
use crate::project::{Call, Project};
use crate::recorder::Store;
use crate::spool::Spool;
use crate::{Error, error::io};

/// `args` are Terraform's `-var` and `-var-file` arguments. The result is a run of planned resources.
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
    let spool = Spool::temporary().map_err(io("write to", &std::env::temp_dir()))?;
    // Nothing of a check is kept, or needs recovering.
    spool.remove();
    let outlet = Outlet { store: Store::Nowhere, console: Arc::new(Silent), spool: Arc::new(spool) };
    let mut engine = Engine::begin("check", 0, now(), info, &outlet);
    engine.attach(project, false).await;
    engine.foresee(now()).await;
    engine.journal.write(now(), Kind::Ended { exit_code: Some(0) });
    Ok(engine.journal.run)
}
