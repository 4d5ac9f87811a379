//! Runs `apply`, `destroy` or `plan`, and watches it.

mod keeper;
mod logging;
mod relay;
mod supervisor;

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use applywatch_model::{Kind, Mode, Phase};
use applywatch_probe::now;

use self::supervisor::{Step, Supervisor};
use crate::error::io;
use crate::outlet::{Outlet, run_id};
use crate::project::{Call, Project};
use crate::{Console, Env, Error, Voice, find_terraform};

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
    let status = run(&mut supervisor, project, args).await;
    Box::pin(supervisor.finish(*status.as_ref().unwrap_or(&1))).await;
    status
}

async fn run(supervisor: &mut Supervisor, project: Project, args: Vec<String>) -> Result<i32, Error> {
    let invocation = project.call.invocation.clone();
    let approved = invocation.flag("auto-approve") == Some(true) || invocation.plan_file().is_some();
    let may_ask = invocation.flag("input").unwrap_or_else(|| !is_off(&project.call.env, "TF_INPUT"));
    // Hosted runs have their own plan and question, and the rest is output or an error that is Terraform's to give.
    if invocation.subcommand == "plan"
        || invocation.flag("json") == Some(true)
        || invocation.value("json-into").is_some()
        || project.is_hosted()
        || !(approved || may_ask && invocation.can_plan_first())
    {
        return supervisor.step(project, Step::new(args, Voice::Terraform)).await;
    }
    let Some(project) = (if may_ask { ask_variables(supervisor, project).await } else { Some(project) }) else {
        return Ok(1);
    };
    if approved {
        return supervisor.step(project, Step::new(invocation.with_json(), Voice::Applywatch)).await;
    }
    plan_ask_apply(supervisor, project).await
}

fn is_off(env: &Env, name: &str) -> bool {
    env.get(name).is_some_and(|value| value == "0" || value.eq_ignore_ascii_case("false"))
}

/// Terraform asks nothing once its output is JSON, so we ask in its place. Nothing, if the user breaks off.
async fn ask_variables(supervisor: &mut Supervisor, project: Project) -> Option<Project> {
    let missing = project.config.missing_variables();
    if missing.is_empty() {
        return Some(project);
    }
    let mut call = project.call;
    for variable in missing {
        let mut question = format!("var.{}\n", variable.name);
        if let Some(description) = &variable.description {
            let _ = writeln!(question, "  {description}\n");
        }
        let Some(value) = supervisor.ask(question + "  Enter a value: ", variable.sensitive).await.ok()? else { break };
        call.env.insert(format!("TF_VAR_{}", variable.name), value);
    }
    Some(Project::with_plan(call, project.plan))
}

async fn plan_ask_apply(supervisor: &mut Supervisor, project: Project) -> Result<i32, Error> {
    const NO_CHANGES: i32 = 0;
    const CHANGES: i32 = 2;
    let (call, plan) = (project.call.clone(), supervisor.spool().path("plan"));
    let args = [call.invocation.plan_step(&plan), vec!["-detailed-exitcode".to_owned()]].concat();
    let without = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].map(str::to_owned).to_vec();
    let planned =
        supervisor.step(project, Step { without, planning: true, ..Step::new(args, Voice::Terraform) }).await?;
    if !matches!(planned, NO_CHANGES | CHANGES) || supervisor.was_interrupted() {
        return Ok(if matches!(planned, NO_CHANGES | CHANGES) { 1 } else { planned });
    }
    let project = Project::open(call.clone(), Some(&plan));
    let needs_variables = project.plan.as_ref().is_some_and(|plan| plan.needs_variables);
    let without = call.invocation.unfit_for_apply_step(&call.env);
    let step = Step { without, ..Step::new(call.invocation.apply_step(&plan, needs_variables), Voice::Applywatch) };
    let connects = project.config.may_connect();
    let workspace = project.workspace.name.clone();
    supervisor.engine.attach(project, true).await;
    supervisor.engine.foresee(now()).await;
    if planned == CHANGES {
        supervisor.engine.journal.write(now(), Kind::Phase(Phase::Approval));
        let verb = if supervisor.engine.run().info.operation == "destroy" {
            "Destroy these resources"
        } else {
            "Apply this plan"
        };
        let place = if workspace == "default" { String::new() } else { format!(" in workspace \"{workspace}\"") };
        let answer =
            supervisor.ask(format!("\n{verb}{place}?\n  Only 'yes' goes ahead.\n\n  Enter a value: "), false).await;
        if !answer.is_ok_and(|answer| answer.is_some_and(|answer| answer.trim() == "yes")) {
            supervisor.engine.journal.write(now(), Kind::Interrupted);
            supervisor.console().warn("cancelled; nothing was changed");
            return Ok(1);
        }
    }
    supervisor.engine.journal.write(now(), Kind::Phase(Phase::Applying));
    let status = supervisor.supervise(&call, connects, step, None).await;
    if supervisor.engine.run().diagnostics.iter().any(|error| error.summary == "Saved plan is stale") {
        let text = "Something changed the state while the question was open, so nothing was applied. Run this again.";
        supervisor.engine.journal.notice(now(), text.to_owned());
    }
    status
}
