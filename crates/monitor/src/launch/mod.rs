//! Runs `apply`, `destroy` or `plan`, and watches it.

mod keeper;
mod logging;
mod relay;
mod steps;
mod supervisor;

use std::path::Path;
use std::sync::Arc;

use applywatch_model::Mode;

use self::supervisor::Supervisor;
use crate::error::io;
use crate::outlet::{Outlet, run_id};
use crate::project::{Call, Project};
use crate::{Console, Error, find_terraform};

/// Returns Terraform's exit status. With `fail_fast`, a certain finding sends it one interrupt.
pub async fn launch(mut args: Vec<String>, fail_fast: bool, console: Arc<dyn Console>) -> Result<i32, Error> {
    let env = crate::environment();
    let (program, id) = (find_terraform(&env)?, run_id(&*console).await?);
    let cwd = std::env::current_dir().map_err(io("open", Path::new("the current folder")))?;
    let mut call = Call::new(program, &args, env, &cwd);

    let Ok(outlet) = Outlet::or_unrecorded(&id, &console) else {
        console.warn("there is nowhere to write Terraform's output, so this run is not watched");
        return applywatch_platform::hand_over(std::process::Command::new(&call.program).args(&args))
            .map_err(io("start", &call.program));
    };
    let taken = call.plan_file().and_then(|plan| outlet.spool.take_plan(&applywatch_history::home().ok()?, &plan));
    if let Some(plan) = taken {
        let given = call.invocation.plan_file();
        args.iter_mut().filter(|arg| Some(arg.as_str()) == given).for_each(|arg| *arg = plan.display().to_string());
        call = Call::new(call.program.clone(), &args, call.env.clone(), &cwd);
    }

    let project = Project::open(call.clone(), call.plan_file().as_deref());
    let mut supervisor = Supervisor::begin(&id, project.info(Mode::Ran), &outlet, fail_fast)?;
    let status = steps::run(&mut supervisor, project, args).await;
    Box::pin(supervisor.finish(*status.as_ref().unwrap_or(&1))).await;
    status
}
