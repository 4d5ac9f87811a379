//! Probes a recorded target again, at the user's request, with credentials read afresh from the project.

use std::path::Path;

use applywatch_history::{Digest, History};
use applywatch_model::{
    Action, Arg, Assignment, Attempt, By, Connection, Endpoint, Event, HIDDEN, Kind, Lookup, Redactor, Resource, Run,
    Stage, Value, address,
};
use applywatch_probe::{Environment, Login, climb};

use crate::project::{Call, Knowledge, Project};
use crate::{Env, Error};

/// The arguments that say where a connection goes.
const ROUTE: [Arg; 9] = [
    Arg::Type,
    Arg::Https,
    Arg::Host,
    Arg::Port,
    Arg::BastionHost,
    Arg::BastionPort,
    Arg::ProxyScheme,
    Arg::ProxyHost,
    Arg::ProxyPort,
];

/// Records the attempt in the run, and returns it.
pub async fn reprobe(history: &History, id: &str, address: &str, env: &Env) -> Result<Attempt, Error> {
    let run = history.run(id).await?;
    let resource = find(&run, id, address)?;
    let address = resource.address.as_str();
    let refuse = |reason| Error::NoTarget { address: address.to_owned(), reason };
    let mut connection =
        resource.target().ok_or_else(|| refuse("none of its provisioners got as far as a connection"))?.connection();
    if run.remote {
        return Err(refuse("the run executed remotely, on another network"));
    }

    let mut redactor = Redactor::default();
    let mut environment = Environment::from_vars(env);
    environment.tool.clone_from(&run.tool);
    if let Some(mut knowledge) = reopen(&run, env).await {
        if let Some(fresh) = configured(&mut knowledge, resource) {
            refresh(&mut connection, &fresh);
        }
        redactor.learn(&knowledge.secrets);
    }
    match connection.get(Arg::Host) {
        Lookup::Known(host) if host.contains(HIDDEN) => {
            return Err(refuse("its host is sensitive, and the project no longer gives it"));
        }
        Lookup::Known(_) => {}
        Lookup::Unset => return Err(refuse("its host is empty")),
        Lookup::Unknown => return Err(refuse("its host never became known")),
    }

    // Cloud addresses are reused, so after the run a password goes only to a host that the run itself saw.
    let witnessed =
        resource.attempts.iter().filter(|attempt| attempt.by != By::Reprobe).flat_map(|attempt| &attempt.steps);
    let keys = witnessed.filter(|step| step.stage == Stage::HostKey).map(|step| step.detail.clone()).collect();
    let waiting = run.ended_at.is_none()
        && crate::spool::is_recording(history.home(), id)
        && resource.provisioners.last().is_some_and(|it| it.ended_at.is_none());
    let attempt =
        climb(&connection, &environment, By::Reprobe, if waiting { Login::Always } else { Login::KnownHosts(keys) })
            .await;

    let mut event =
        Event { at: attempt.ended_at, kind: Kind::Attempt { address: address.to_owned(), attempt: Box::new(attempt) } };
    redactor.event(&mut event.kind);
    // The run may have gone on meanwhile, and its listing must not be set back.
    let digest = Digest::of(&history.run(id).await?);
    history.recorder(id).await?.append(std::slice::from_ref(&event), &digest, None).await?;
    let Kind::Attempt { attempt, .. } = event.kind else { unreachable!("made a few lines above") };
    Ok(*attempt)
}

/// Also by an address whose quotes the shell has taken.
fn find<'a>(run: &'a Run, id: &str, given: &str) -> Result<&'a Resource, Error> {
    let unquoted = || run.resources.values().find(|it| it.address.replace('"', "") == given);
    run.resources.get(given).or_else(unquoted).ok_or_else(|| {
        let block = address::block(given);
        let targeted = || run.resources.values().filter(|it| it.target().is_some());
        let near = targeted().find(|it| address::block(&it.address) == block).or_else(|| targeted().next());
        let hint = near.map(|it| format!("; one that can be probed is {}", it.address)).unwrap_or_default();
        Error::NoSuchResource { run: id.to_owned(), address: given.to_owned(), hint }
    })
}

/// The run's project as it is now. Values given with `-var` were not recorded, so they stay hidden.
async fn reopen(run: &Run, env: &Env) -> Option<Knowledge> {
    let args = run.info.command.iter().skip(1).filter(|arg| !arg.starts_with("-chdir")).cloned().collect::<Vec<_>>();
    let mut call = Call::in_folder(Path::new(run.info.dir.as_ref()?), &args, env.clone()).ok()?;
    call.assignments
        .retain(|it| !matches!(it, Assignment::Value { name, .. } if env.contains_key(&format!("TF_VAR_{name}"))));
    for assignment in &mut call.assignments {
        if let Assignment::Value { text, .. } = assignment {
            HIDDEN.clone_into(text);
        }
    }
    call.env.extend(run.info.workspace.clone().map(|name| ("TF_WORKSPACE".to_owned(), name)));
    call.program = run
        .tool
        .as_ref()
        .filter(|(tool, _)| tool == "tofu" && !crate::binary::is_tofu(&call.program))
        .map_or(call.program, |_| "tofu".into());
    let plan = call.plan_file().filter(|plan| plan.is_file());
    // Without the plan or the command, the variables that the run had are not known.
    call.assumed = args.is_empty() || plan.is_none() && call.plan_file().is_some();
    let mut project = Project::open(call, plan.as_deref());
    project.plan = None;
    Some(Knowledge::gather(project, true).await)
}

/// The connection of the provisioner that the resource's latest target came from.
fn configured(knowledge: &mut Knowledge, resource: &Resource) -> Option<Connection> {
    let last = resource.provisioners.iter().rposition(|provisioner| provisioner.target.is_some())?;
    let cycle = resource.provisioners[last].cycle;
    let position = resource.provisioners[..last].iter().filter(|provisioner| provisioner.cycle == cycle).count();
    let provisioners =
        knowledge.stored_provisioners(&resource.address, resource.cycles[cycle].action == Action::Delete);
    provisioners.into_iter().skip(position).find(|it| it.kind != "local-exec").map(|it| it.connection)
}

/// Keeps where the run went, and takes how to log in there from the project, so that a corrected key or user counts.
fn refresh(recorded: &mut Connection, fresh: &Connection) {
    let hidden = |connection: &Connection, arg| connection.get(arg).known().is_some_and(|value| value.contains(HIDDEN));
    let moved = |arg| {
        fresh
            .get(arg)
            .known()
            .zip(recorded.get(arg).known())
            .is_some_and(|(now, then)| !then.contains(HIDDEN) && Endpoint::bare(now) != Endpoint::bare(then))
    };
    let elsewhere = [Arg::Host, Arg::BastionHost, Arg::ProxyHost].into_iter().any(moved);
    let is_route = |arg| ROUTE.contains(&arg);
    let mut settings = std::mem::take(&mut recorded.settings);
    settings.retain(|&arg, _| is_route(arg) || fresh.settings.contains_key(&arg) || !fresh.complete);
    for (&arg, setting) in &fresh.settings {
        let known = !matches!(setting.value, Value::Unknown(_)) && !hidden(fresh, arg);
        let withheld = settings
            .get(&arg)
            .is_some_and(|it| matches!(&it.value, Value::Known(text) if text.expose().contains(HIDDEN)));
        let is_password = matches!(arg, Arg::Password | Arg::BastionPassword | Arg::ProxyUserPassword);
        let was_seen = settings.get(&arg).is_some_and(|it| matches!(it.value, Value::Known(_)));
        // A variable's default is a guess when the run may have had another value.
        let guessed = !fresh.is_certain(arg) && (is_password || was_seen);
        // A password goes only where Terraform would send it.
        let misplaced = elsewhere && is_password;
        if known && !guessed && !misplaced && (withheld || !is_route(arg)) {
            settings.insert(arg, setting.clone());
        }
    }
    recorded.settings = settings;
    recorded.complete |= fresh.complete && recorded.is_certain(Arg::Port);
}
