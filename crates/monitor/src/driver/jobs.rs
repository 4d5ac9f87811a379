//! Turns each effect into a job whose result is the engine's next input.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::time::Duration;

use applywatch_config::Start;
use applywatch_diagnosis::Subject;
use applywatch_engine::{ChangeId, Description, Effect, Evaluation, Input, PlannedProvisioners, ProvisionerId};
use applywatch_history::History;
use applywatch_model::{Action, By, Login, Operation, Run};
use applywatch_probe::{climb, inspect, now};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};

use super::Driver;
use super::cluster::ClusterReader;
use crate::fail_point::fail_point;
use crate::project::{ProjectSnapshot, endpoint};

pub type Job = BoxFuture<'static, Input<'static>>;

/// A panic's own message may quote a secret, so it is not recorded.
pub const PANICKED: &str = "an internal error";

/// Runs work that may take long on a thread of its own, so that signals and output are never held up by it.
fn blocking(stage: &'static str, work: impl FnOnce() -> Input<'static> + Send + 'static) -> Job {
    let thread = tokio::task::spawn_blocking(move || {
        fail_point(stage);
        work()
    });
    thread.map(|ended| ended.unwrap_or_else(|error| resume_unwind(Box::new(error)))).boxed()
}

/// A reading that failed must not pass for an empty one: a missing socket is evidence of a refusal.
fn failed(effect: Effect) -> impl FnOnce(std::io::Error) -> Input<'static> {
    move |error| Input::JobFailed(effect, error.to_string())
}

/// How long a job may take. A prediction is bounded by the evaluator's own limits.
fn time_limit(effect: &Effect) -> Duration {
    match effect {
        Effect::Predict(_) | Effect::ListProvisioners => Duration::MAX,
        Effect::Probe(_) | Effect::ReadWorkload(_) => Duration::from_mins(3),
        _ => Duration::from_secs(20),
    }
}

impl Driver {
    /// The job for an effect. Whatever goes wrong in it, it ends with an input.
    pub(super) fn job(&mut self, effect: Effect) -> Job {
        let prepared = std::panic::catch_unwind(AssertUnwindSafe(|| self.prepare(effect.clone())));
        let (job, limit) = match prepared {
            Ok(Some(job)) => (AssertUnwindSafe(job).catch_unwind(), time_limit(&effect)),
            Ok(None) => return ready(Input::JobFailed(effect, "the project was not read".to_owned())).boxed(),
            Err(_) => return ready(Input::JobFailed(effect, PANICKED.to_owned())).boxed(),
        };
        Box::pin(async move {
            match tokio::time::timeout(limit, job).await {
                Ok(Ok(input)) => input,
                Ok(Err(_)) => Input::JobFailed(effect, PANICKED.to_owned()),
                Err(_) => Input::JobFailed(effect, format!("it took over {} s", limit.as_secs())),
            }
        })
    }

    fn prepare(&mut self, effect: Effect) -> Option<Job> {
        let (run, clock, snapshot) = (&self.journal.run, self.clock, self.project.as_mut()?);
        let address = |resource: usize| run.resources[resource].address.as_str();
        Some(match effect {
            Effect::Evaluate(id) => evaluate(snapshot, run, id),
            Effect::Describe(changes) => describe(snapshot, run, &changes),
            Effect::ListProvisioners => list_provisioners(snapshot, run),
            Effect::Predict(subjects) => {
                let subjects = subjects.unwrap_or_else(|| snapshot.subjects(run));
                let predict = snapshot.forecast(run, subjects);
                blocking("predict", || Input::Predicted(predict()))
            }
            Effect::ReadAddresses(resources) => {
                let find = |resource| Some((resource, snapshot.addresses(run, address(resource), false)?));
                ready(Input::Addresses(resources.into_iter().filter_map(find).collect())).boxed()
            }
            Effect::FindOtherAddresses(id, host) => {
                ready(Input::OtherAddresses(id, snapshot.other_addresses(run, address(id.resource), &host))).boxed()
            }
            Effect::ReadWorkload(id) => {
                let reader = self.clusters.get_or_insert_with(|| ClusterReader::new(&snapshot.project.call));
                reader.clone().job(snapshot, run, id, clock.convert(now()))
            }
            Effect::ReadLock => {
                let workspace = snapshot.project.workspace.clone();
                blocking("lock", move || Input::Lock(workspace.lock()))
            }
            Effect::ReadSockets => {
                let terraform = self.terraform?;
                blocking("sockets", move || {
                    let at = clock.convert(now());
                    terraform.sockets(at).map_or_else(failed(Effect::ReadSockets), |it| Input::Sockets(at, it))
                })
            }
            Effect::ReadCommands => {
                let terraform = self.terraform?;
                blocking("commands", move || {
                    let at = clock.convert(now());
                    terraform.commands(at).map_or_else(failed(Effect::ReadCommands), |it| Input::Commands(at, it))
                })
            }
            Effect::ReadEarlierWaits => {
                let (folder, info, before) =
                    (self.journal.data_folder().map(ToOwned::to_owned), run.info.clone(), run.started_at);
                // History has its own warnings, and without it there is merely no evidence.
                let read = async move { History::open(&folder?).await.ok()?.earlier_waits(&info, before).await.ok() };
                read.map(|waits| Input::EarlierWaits(waits.unwrap_or_default())).boxed()
            }
            Effect::Inspect(id, connection) => {
                let (environment, runtime) = (snapshot.environment.clone(), tokio::runtime::Handle::current());
                blocking("inspect", move || Input::Inspected(id, runtime.block_on(inspect(&connection, &environment))))
            }
            Effect::EvaluateProviders(places) => {
                let view = snapshot.view(run, run.info.operation == Operation::Destroy);
                let surroundings = endpoint::surroundings(&snapshot.project.call);
                blocking("providers", move || {
                    Input::Providers(endpoint::providers(&view.new_evaluator(), places, &surroundings))
                })
            }
            Effect::ProbeEndpoint(key, connection) => {
                let environment = snapshot.environment.clone();
                Box::pin(async move {
                    fail_point("probe");
                    let attempt = climb(&connection, &environment, By::Probe, Login::Nowhere).await;
                    Input::EndpointProbed(key, clock.convert_attempt(attempt))
                })
            }
            Effect::Probe(probe) => {
                let environment = snapshot.environment.clone();
                Box::pin(async move {
                    fail_point("probe");
                    let attempt = climb(&probe.connection, &environment, By::Probe, probe.login.clone()).await;
                    Input::Probed(probe, clock.convert_attempt(attempt))
                })
            }
        })
    }
}

fn evaluate(snapshot: &mut ProjectSnapshot, run: &Run, id: ProvisionerId) -> Job {
    let (resource, (destroying, position)) = (&run.resources[id.resource], id.place(run));
    let start = Start { position, at: resource.provisioners[id.index].started_at, run_began_at: run.started_at };
    let addresses = destroying.then(|| snapshot.addresses(run, &resource.address, true)).flatten();
    let (view, address) = (snapshot.view(run, destroying), resource.address.clone());
    blocking("evaluate", move || {
        Input::Evaluated(id, Evaluation { provisioners: view.provisioners(&address, destroying, start), addresses })
    })
}

fn describe(snapshot: &mut ProjectSnapshot, run: &Run, changes: &[ChangeId]) -> Job {
    let subject = |&id: &ChangeId| Some((id, run.resources.get_index(id.resource)?.0.clone(), id.action(run)?));
    let (deleted, others): (Vec<_>, Vec<_>) = changes.iter().filter_map(subject).partition(|it| it.2 == Action::Delete);
    let groups = [(deleted, true), (others, false)].into_iter().filter(|(subjects, _)| !subjects.is_empty());
    let groups: Vec<_> = groups.map(|(subjects, destroying)| (subjects, snapshot.view(run, destroying))).collect();
    blocking("describe", move || {
        let mut descriptions = Vec::new();
        for (subjects, view) in groups {
            let evaluator = view.new_evaluator();
            descriptions.extend(
                subjects.iter().map(|(id, address, action)| (*id, Description::of(&evaluator, address, *action))),
            );
        }
        Input::Described(descriptions)
    })
}

fn list_provisioners(snapshot: &mut ProjectSnapshot, run: &Run) -> Job {
    let views = [false, true].map(|destroying| snapshot.view(run, destroying));
    // A resource that has begun its provisioners has had them evaluated, with more known.
    let pending = snapshot.provisioned(run).into_iter().filter_map(|Subject { address, destroying, .. }| {
        let (resource, _, record) = run.resources.get_full(&address)?;
        let mut started = (0..record.provisioners.len()).map(|index| ProvisionerId { resource, index });
        started.all(|id| id.place(run).0 != destroying).then_some((resource, address, destroying))
    });
    let pending: Vec<_> = pending.collect();
    blocking("list", move || {
        let evaluators = views.map(|view| view.new_evaluator());
        let evaluate = |(resource, address, destroying): (usize, String, bool)| {
            let provisioners = evaluators[usize::from(destroying)].provisioners(&address, destroying)?;
            Some(PlannedProvisioners { resource, destroying, provisioners })
        };
        Input::Planned(pending.into_iter().filter_map(evaluate).collect())
    })
}
