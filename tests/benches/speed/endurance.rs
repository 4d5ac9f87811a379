//! Memory over a long run. The real engine and fold are handed two hours of simulated time, in which 300 provisioners
//! wait for silent hosts, and every probe that the engine asks for times out.

use std::collections::VecDeque;

use applywatch_engine::{Effect, Engine, Evaluation, Input, Journal, Live, PlannedProvisioners, Probe};
use applywatch_model::time::{MINUTE, SECOND};
use applywatch_model::{Action, Arg, Attempt, By, Event, Kind, Local, Millis, ProvisionerKind, Run, RunInfo};
use applywatch_simulation::{Fault, Resource};
use applywatch_terraform::core_log::Line;
use applywatch_tests::Lab;

use crate::measure::memory_of;
use crate::simulated::{EPOCH, banner, endpoint_of, failure, provisioners};
use crate::table::Table;

const HOSTS: usize = 300;
const LENGTH: Millis = 120 * MINUTE;
const TICK: Millis = 250;
/// Terraform gives a dial 15 s, and then sleeps for 20 s.
const DIAL: Millis = 15 * SECOND;
const RETRY_PERIOD: Millis = 35 * SECOND;
const PROBE_LIMIT: Millis = 2 * SECOND;

/// Keeps the fold and drops the events, as the driver does once history has them.
#[derive(Default)]
struct Fold(Run);

impl Journal for Fold {
    fn run(&self) -> &Run {
        &self.0
    }

    fn append(&mut self, at: Millis, kind: Kind) -> Option<usize> {
        self.0.apply(&Event { at, kind })
    }

    fn redact(&mut self, _: &mut Kind) {}
}

struct LongRun<'a> {
    resources: &'a [Resource],
    now: Millis,
    engine: Engine,
    fold: Fold,
    /// Each with its start.
    probes: VecDeque<(Millis, Probe)>,
    probes_made: usize,
}

impl<'a> LongRun<'a> {
    fn start(resources: &'a [Resource]) -> Self {
        let mut fold = Fold::default();
        fold.append(EPOCH, Kind::Began(Box::<RunInfo>::default()));
        let engine = Engine::new(&fold.0);
        let mut run = Self { resources, now: EPOCH, engine, fold, probes: VecDeque::new(), probes_made: 0 };
        run.step(Input::ProjectOpened { may_connect: true });
        run.step(Input::Live(Live { has_log: true, has_sockets: false, most_probes: HOSTS }));
        for Resource { address, .. } in resources {
            run.print(Kind::Planned { address: address.clone(), action: Action::Create, reason: None });
        }
        for Resource { address, .. } in resources {
            run.print(Kind::Started { address: address.clone(), action: Action::Create });
            run.print(Kind::ProvisionerStarted { address: address.clone(), provisioner: ProvisionerKind::RemoteExec });
        }
        run
    }

    fn tick(&mut self) {
        let phase = (self.now - EPOCH) % RETRY_PERIOD;
        for resource in self.resources {
            if phase == 0 {
                for text in banner(resource) {
                    self.print(Kind::Output { address: resource.address.as_str().into(), text });
                }
                self.step(Input::Log(self.now, Line::Dialling(endpoint_of(resource.host))));
            } else if phase == DIAL {
                self.step(Input::Log(self.now, Line::Failed(failure(resource, false, Fault::Silent))));
            }
        }
        while let Some((started_at, probe)) = self.probes.pop_front_if(|(at, _)| *at + PROBE_LIMIT <= self.now) {
            let (host, outcome) = (
                probe.connection.get(Arg::Host).known().expect("a host").to_owned(),
                failure(&self.resources[0], false, Fault::Silent).outcome,
            );
            let attempt =
                Attempt { by: By::Probe, started_at, ended_at: self.now, host, port: 22, steps: Vec::new(), outcome };
            self.step(Input::Probed(probe, attempt));
        }
        self.step(Input::Tick);
        self.now += TICK;
    }

    fn print(&mut self, kind: Kind) {
        let event = Event { at: self.now, kind };
        let effects = self.engine.step(self.now, Input::Stream(&event), &mut self.fold);
        self.fold.append(self.now, event.kind);
        self.carry_out(effects);
    }

    fn step(&mut self, input: Input) {
        let effects = self.engine.step(self.now, input, &mut self.fold);
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        let resources = self.resources;
        let of = |resource: usize| provisioners(&resources[resource], false);
        for effect in effects {
            match effect {
                Effect::Evaluate(id) => {
                    self.step(Input::Evaluated(id, Evaluation { provisioners: of(id.resource), addresses: None }));
                }
                Effect::ListProvisioners => {
                    let planned =
                        |resource| PlannedProvisioners { resource, destroying: false, provisioners: of(resource) };
                    self.step(Input::Planned((0..HOSTS).map(planned).collect()));
                }
                Effect::Inspect(id, _) => self.step(Input::Inspected(id, Local::default())),
                Effect::Probe(probe) => {
                    self.probes_made += 1;
                    self.probes.push_back((self.now, probe));
                }
                _ => {}
            }
        }
    }
}

pub fn rows(_: &Lab, table: &mut Table) {
    let resources: Vec<_> = (0..HOSTS).map(|host| Resource::remote_exec(host, 2 * LENGTH)).collect();
    let mut run = LongRun::start(&resources);
    let [early, half, end] = [10 * MINUTE, LENGTH / 2, LENGTH].map(|time| {
        while run.now < EPOCH + time {
            run.tick();
        }
        memory_of("self", "VmRSS")
    });
    let explained = run.fold.0.resources.values().filter(|it| !it.findings.is_empty()).count();
    assert!(explained == HOSTS && run.probes_made > HOSTS, "{explained} explained, {} probes", run.probes_made);
    table.row(
        "Memory after a simulated two hours with 300 waiting resources",
        format!("{} MiB", end / 1024),
        format!("after 10 minutes: {} MiB; after an hour: {} MiB", early / 1024, half / 1024),
        "at most 5% more than after an hour, under 100 MiB",
        end <= half + half / 20 && end < 100 * 1024,
    );
}
