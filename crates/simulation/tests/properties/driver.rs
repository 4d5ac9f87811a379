//! Runs the engine against the model, as the real driver runs it against Terraform.

use std::collections::{HashMap, VecDeque};

use applywatch_diagnosis::Forecast;
use applywatch_engine::{
    Effect, Engine, Evaluation, Input, Journal, Live, PlannedProvisioners, Probe, Socket, SocketState,
};
use applywatch_model::{Action, Arg, Diagnostic, Event, Kind, Local, Login, Millis, Outcome, Run, RunInfo, Severity};
use applywatch_simulation::{self as model, Depth, Ending, Happening, Schedule, Step, Time, World};
use applywatch_terraform::core_log::Line;

use crate::terraform::{EPOCH, address_of, banner, endpoint_of, failure, kind_of, probe_result, provisioners};

/// The real driver acts on a wakeup at its next tick.
const TICK: Time = 25;

#[derive(Default)]
pub struct Record {
    pub run: Run,
    pub events: Vec<Event>,
}

impl Record {
    pub fn begun() -> Self {
        let mut record = Self::default();
        record.append(EPOCH, Kind::Began(Box::<RunInfo>::default()));
        record
    }
}

impl Journal for Record {
    fn run(&self) -> &Run {
        &self.run
    }

    fn append(&mut self, at: Millis, kind: Kind) -> Option<usize> {
        self.events.push(Event { at, kind });
        self.run.apply(self.events.last()?)
    }

    fn redact(&mut self, _: &mut Kind) {}
}

pub struct Watched<'a> {
    pub world: World<'a>,
    pub record: Record,
    /// Terraform's own entries.
    pub stream: Vec<Event>,
    engine: Engine,
    /// By the index of their attempt.
    probes: HashMap<usize, Probe>,
    alarm: Option<Time>,
    /// For each resource, its running step, and the error that it would give up with.
    steps: Vec<(Step, String)>,
    errors: Vec<Diagnostic>,
    /// How long after it announces an attempt Terraform has a socket for it.
    socket_lag: Time,
}

impl<'a> Watched<'a> {
    pub fn run(schedule: &'a Schedule) -> Self {
        Self::run_busy(schedule, 0)
    }

    pub fn run_busy(schedule: &'a Schedule, socket_lag: Time) -> Self {
        let record = Record::begun();
        let (engine, steps) = (Engine::new(&record.run), vec![(Step::File, String::new()); schedule.resources.len()]);
        let (stream, probes, errors) = Default::default();
        let world = World::new(schedule);
        let mut this = Self { world, record, stream, engine, probes, alarm: None, steps, errors, socket_lag };
        this.step(Input::ProjectOpened { may_connect: true });
        this.step(Input::Live(Live { has_log: !schedule.is_piped, has_sockets: true, most_probes: 100 }));
        let needs =
            |it: &model::Resource| Some((it.address.clone(), vec![schedule.resources[it.depends_on?].address.clone()]));
        this.record.append(EPOCH, Kind::Dependencies(schedule.resources.iter().filter_map(needs).collect()));
        for resource in &schedule.resources {
            this.print(Kind::Planned { address: resource.address.clone(), action: Action::Create, reason: None });
        }
        while let Some(happening) = this.world.advance() {
            this.observe(happening);
            let wakeup = this.engine.next_wakeup().map(|at| ((at - EPOCH).max(this.world.now) / TICK + 1) * TICK);
            if let Some(at) = wakeup.filter(|&at| this.alarm.is_none_or(|set| at < set)) {
                this.alarm = Some(at);
                this.world.set_alarm(at);
            }
        }
        for error in std::mem::take(&mut this.errors) {
            this.print(Kind::Diagnostic(error.into()));
        }
        this.step(Input::Exited);
        this.step(Input::Tick);
        this
    }

    fn observe(&mut self, happening: Happening) {
        let resources = &self.world.schedule.resources;
        let address = |resource: usize| resources[resource].address.clone();
        match happening {
            Happening::Started(it) => self.print(Kind::Started { address: address(it), action: Action::Create }),
            Happening::StepStarted(it, step) => {
                self.steps[it] = (step, "<nil>".to_owned());
                self.print(Kind::ProvisionerStarted { address: address(it), provisioner: kind_of(step) });
            }
            Happening::Dialling(it) => {
                for text in banner(&resources[it]) {
                    self.print_output(it, text);
                }
                self.log(Line::Dialling(endpoint_of(resources[it].host)));
            }
            Happening::Forwarding(it) => {
                let bastion = endpoint_of(resources[it].bastion.expect("a bastion"));
                self.log(Line::Forwarding { bastion, target: endpoint_of(resources[it].host) });
            }
            Happening::Established(_) => self.log(Line::Established),
            Happening::AttemptEnded(it, Ending::Failed { at_bastion, fault }, _) => {
                let failure = failure(&resources[it], at_bastion, fault);
                if let Outcome::Failed { message, .. } = &failure.outcome {
                    self.steps[it].1.clone_from(message);
                }
                self.log(Line::Failed(failure));
            }
            Happening::AttemptEnded(it, _, is_awaited) => {
                self.log(Line::LoggedIn);
                if is_awaited {
                    self.print_output(it, "Connected!".to_owned());
                }
            }
            Happening::StepEnded(it, ok) => self.end_step(it, ok),
            Happening::Finished(it, ok) => {
                self.print(Kind::Finished { address: address(it), ok, id: None });
                self.step(Input::StateChanged);
            }
            Happening::ProbeEnded(index) => {
                let (probe, attempt) = (self.probes.remove(&index).expect("a probe"), &self.world.attempts[index]);
                self.step(Input::Probed(probe, probe_result(&resources[attempt.resource], attempt)));
            }
            Happening::Alarm if self.alarm.take_if(|at| *at <= self.world.now).is_some() => self.step(Input::Tick),
            Happening::Alarm => {}
        }
    }

    fn end_step(&mut self, resource: usize, ok: bool) {
        let (address, (step, error)) = (self.world.schedule.resources[resource].address.clone(), &self.steps[resource]);
        if !ok {
            let detail =
                if step.connects() { format!("timeout - last error: {error}") } else { "exit status 255".into() };
            let error =
                Diagnostic::new(Severity::Error, format!("{} provisioner error", kind_of(*step).as_str()), detail);
            self.errors.push(Diagnostic { address: Some(address.clone()), ..error });
        }
        self.print(Kind::ProvisionerFinished { address, ok });
    }

    /// A `file` provisioner prints nothing.
    fn print_output(&mut self, resource: usize, text: String) {
        if self.steps[resource].0 != Step::File {
            self.print(Kind::Output { address: self.world.schedule.resources[resource].address.as_str().into(), text });
        }
    }

    fn print(&mut self, kind: Kind) {
        let event = Event { at: EPOCH + self.world.now, kind };
        let effects = self.engine.step(event.at, Input::Stream(&event), &mut self.record);
        self.record.append(event.at, event.kind.clone());
        self.stream.push(event);
        self.carry_out(effects);
    }

    fn log(&mut self, line: Line) {
        if !self.world.schedule.is_piped {
            self.step(Input::Log(EPOCH + self.world.now, line));
        }
    }

    fn step(&mut self, input: Input) {
        let effects = self.engine.step(EPOCH + self.world.now, input, &mut self.record);
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        let mut effects = VecDeque::from(effects);
        while let Some(effect) = effects.pop_front() {
            if let Some(input) = self.answer(effect) {
                effects.extend(self.engine.step(EPOCH + self.world.now, input, &mut self.record));
            }
        }
    }

    fn answer(&mut self, effect: Effect) -> Option<Input<'static>> {
        let (resources, run) = (&self.world.schedule.resources, &self.record.run);
        let evaluate = |index: usize| provisioners(&resources[index], run.resources[index].ended_at().is_some());
        Some(match effect {
            Effect::Evaluate(id) => {
                Input::Evaluated(id, Evaluation { provisioners: evaluate(id.resource), addresses: None })
            }
            Effect::ListProvisioners => {
                let planned =
                    |resource| PlannedProvisioners { resource, destroying: false, provisioners: evaluate(resource) };
                Input::Planned((0..resources.len()).map(planned).collect())
            }
            Effect::Inspect(id, _) => Input::Inspected(id, Local::default()),
            Effect::Predict(_) => Input::Predicted(Forecast::default()),
            Effect::ReadSockets => {
                let World { now, attempts, .. } = &self.world;
                let made = self.world.sockets().filter(|it| attempts[it.0].started_at + self.socket_lag <= *now);
                Input::Sockets(EPOCH + now, made.map(socket).collect())
            }
            Effect::ReadCommands => Input::Commands(EPOCH + self.world.now, Vec::new()),
            Effect::Probe(probe) => {
                let goes =
                    |arg, host: Option<usize>| probe.connection.get(arg).known() == host.map(address_of).as_deref();
                let route = resources
                    .iter()
                    .position(|it| goes(Arg::Host, Some(it.host)) && goes(Arg::BastionHost, it.bastion));
                let depth = match probe.login {
                    Login::Nowhere => Depth::FirstHandshake,
                    Login::Never => Depth::TargetHandshake,
                    Login::AskMethods => Depth::NameUser,
                    Login::KnownHosts(_) | Login::Always => Depth::LogIn,
                };
                self.probes
                    .insert(self.world.probe(route.expect("a probe goes only where a resource does"), depth), probe);
                return None;
            }
            // The model has no state, history or providers.
            _ => return None,
        })
    }
}

fn socket((attempt, host, state): (usize, usize, model::Socket)) -> Socket {
    Socket {
        provider: None,
        local_port: u16::try_from(attempt).expect("fewer attempts than ports"),
        remote: ([198, 18, 0, u8::try_from(host + 10).expect("few hosts")], 22).into(),
        state: match state {
            model::Socket::Connecting => SocketState::Connecting,
            model::Socket::Open => SocketState::Open,
            model::Socket::Closed => SocketState::Closed,
        },
    }
}
