//! Keeps one Terraform process company: starts it on the spool, and feeds the engine.

use std::panic::AssertUnwindSafe;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use applywatch_model::{Kind, RunInfo};
use applywatch_platform::Interrupts;
use applywatch_probe::now;
use futures_util::FutureExt;
use tokio::sync::watch;
use tokio::time::timeout;

use super::keeper::{Stops, keep};
use super::logging::Logging;
use super::relay::Relay;
use crate::engine::{Engine, TICK};
use crate::error::io;
use crate::feed::StepFeed;
use crate::journal::Journal;
use crate::outlet::{Outlet, RUN_ID};
use crate::processes::Process;
use crate::project::{Call, Project};
use crate::spool::Spool;
use crate::{Console, Error, Voice};

/// One start of Terraform.
pub struct Step {
    pub args: Vec<String>,
    pub voice: Voice,
    /// Environment variables that are not meant for this step.
    pub without: Vec<String>,
    /// A plan of our own making, which we go on to ask about.
    pub planning: bool,
}

impl Step {
    pub fn new(args: Vec<String>, voice: Voice) -> Self {
        Self { args, voice, without: Vec::new(), planning: false }
    }
}

pub struct Interrupted;

pub struct Supervisor {
    pub engine: Engine,
    outlet: Outlet,
    interrupts: Interrupts,
    stops: Stops,
    fail_fast: bool,
    relay: Option<Relay>,
    /// The engine has panicked, so the record is left to recovery.
    crashed: bool,
}

impl Supervisor {
    pub fn begin(id: &str, info: RunInfo, outlet: &Outlet, fail_fast: bool) -> Result<Self, Error> {
        applywatch_platform::outlive_terminal();
        let interrupts = Interrupts::listen()
            .inspect_err(|_| outlet.spool.remove())
            .map_err(io("listen for", "interrupts".as_ref()))?;
        let engine = Engine::new(Journal::begin(id, 0, now(), info, outlet));
        Ok(Self {
            engine,
            outlet: outlet.clone(),
            interrupts,
            stops: Stops::default(),
            fail_fast,
            relay: None,
            crashed: false,
        })
    }

    pub fn spool(&self) -> &Spool {
        &self.outlet.spool
    }

    pub fn console(&self) -> &Arc<dyn Console> {
        &self.outlet.console
    }

    pub fn was_interrupted(&self) -> bool {
        self.stops.sent.get() > 0
    }

    /// Runs Terraform to its end, and reads the project while it starts.
    pub async fn step(&mut self, project: Project, step: Step) -> Result<i32, Error> {
        let call = project.call.clone();
        let connects = project.config.may_connect() && call.invocation.subcommand != "plan" && !step.planning;
        self.supervise(&call, connects, step, Some(project)).await
    }

    /// Runs Terraform to its end. `project` is absent if the engine has read it already.
    pub async fn supervise(
        &mut self,
        call: &Call,
        connects: bool,
        step: Step,
        project: Option<Project>,
    ) -> Result<i32, Error> {
        let spool = self.outlet.spool.clone();
        let (number, [out, err]) = spool.next_outputs().map_err(io("write to", &spool.path("")))?;
        let mut command = command(call, &step);
        let mut logging = Logging::arrange(command.stdout(out).stderr(err), call, &spool, number, connects);
        let mut feed = StepFeed::open(&spool, number).map_err(io("read", &spool.path("")))?;
        feed.core = logging.feed.take();

        // A signal that came while we were getting ready has not reached a Terraform that did not exist.
        if timeout(Duration::ZERO, self.interrupts.arrival()).await.is_ok() {
            self.engine.journal.write(now(), Kind::Interrupted);
            return Ok(1);
        }
        let child = tokio::process::Command::from(command).spawn().map_err(io("start", &call.program))?;
        let terraform = child.id().and_then(Process::of);
        spool.update(|manifest| manifest.writer = terraform);
        self.outlet.console.set_voice(step.voice);
        self.relay = Some(Relay::start(&spool.outputs(number), step.voice == Voice::Terraform));

        let (ended, mut end) = watch::channel(false);
        let keeper = async {
            let status = keep(child, &mut self.interrupts, &self.stops, &spool, logging).await;
            ended.send_replace(true);
            status
        };
        let (engine, stops) = (&mut self.engine, &self.stops);
        let watcher = async {
            if let Some(project) = project {
                engine.attach(project, connects).await;
            }
            engine.go_live(terraform, feed.core.is_some());
            while !*end.borrow() || feed.has_more() {
                engine.take(feed.read(now()), now()).await;
                engine.tick(now()).await;
                let may_stop = self.fail_fast && stops.sent.get() == 0;
                if may_stop && engine.is_doomed() && engine.is_safe_to_interrupt(now()) && !stops.wanted.replace(true) {
                    engine
                        .journal
                        .notice(now(), "A finding is certain, so --fail-fast has asked Terraform to stop.".to_owned());
                }
                let _ =
                    timeout(if feed.is_behind() { Duration::ZERO } else { TICK }, end.wait_for(|&ended| ended)).await;
            }
            engine.take(feed.finish(now()), now()).await;
        };
        let (status, outcome) = tokio::join!(keeper, AssertUnwindSafe(watcher).catch_unwind());
        self.crashed |= outcome.is_err();
        let code = status.map_err(io("wait for", &call.program))?;
        spool.update(|manifest| manifest.exit_code = Some(code).filter(|_| !step.planning));
        if self.was_interrupted() && !self.engine.run().interrupted {
            self.engine.journal.write(now(), Kind::Interrupted);
        }
        if let Some(relay) = self.relay.take_if(|_| step.planning) {
            self.engine.tick(now()).await;
            relay.finish().await;
        }
        Ok(code)
    }

    pub async fn ask(&mut self, question: String, secret: bool) -> Result<Option<String>, Interrupted> {
        self.engine.journal.flush();
        let console = self.outlet.console.clone();
        tokio::select! {
            answer = tokio::task::spawn_blocking(move || console.ask(&question, secret)) => Ok(answer.ok().flatten()),
            () = self.interrupts.arrival() => {
                self.engine.journal.write(now(), Kind::Interrupted);
                Err(Interrupted)
            }
        }
    }

    /// Completes the record, and only then waits for a reader of our output that may be slow.
    pub async fn finish(self, exit_code: i32) {
        let relayed = self.relay.map(Relay::finish);
        let stored = if self.crashed {
            Err(Error::History("applywatch failed while watching, though Terraform ran to its end".to_owned()))
        } else {
            self.engine.finish(now(), Some(exit_code)).await.1
        };
        self.outlet.close(&stored);
        if let Some(relayed) = relayed {
            relayed.await;
        }
    }
}

fn command(call: &Call, step: &Step) -> Command {
    let mut command = Command::new(&call.program);
    command.args(&step.args).envs(call.env.iter().filter(|(name, _)| name.starts_with("TF_VAR_"))).env_remove(RUN_ID);
    for name in &step.without {
        command.env_remove(name);
    }
    if step.planning {
        // Leaves out the advice on how to apply the saved plan.
        command.env("TF_IN_AUTOMATION", "1");
    }
    command
}
