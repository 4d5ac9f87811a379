//! What the configuration, plan and state prove about provisioners, without a packet being sent.

use std::collections::{BTreeMap, HashMap, HashSet};

use applywatch_cloud::{Judgement, Progress, Survey, Vantage};
use applywatch_config::{Evaluator, ProvisionerConfig};
use applywatch_model::rules::{self, Local};
use applywatch_model::{
    Action, Arg, Code, Connection, Finding, Phase, Resource, ResourceStatus, Run, Verdict, address,
};
use applywatch_probe::{Environment, inspect};
use applywatch_terraform::state;
use ipnet::IpNet;

use super::Knowledge;

/// Arguments that could not be checked are named up to this many.
const TROUBLES_SHOWN: usize = 20;
const HOSTED: &str = "Not certain: the workspace may run on another machine, with variables of its own.";
const EXISTING: &str =
    "Not certain: the resource may exist already, and this applies only if it is created or replaced.";

/// A resource whose provisioners are to be judged.
pub struct Subject {
    pub address: String,
    pub destroying: bool,
    /// Judge only the provisioner at this position, with what has since been learned of its connection.
    pub waiting: Option<(usize, Connection)>,
}

#[derive(Clone)]
pub struct Foreseen {
    pub destroying: bool,
    /// Among the provisioners of its cycle.
    pub position: usize,
    /// About the way to the host, which a running provisioner's own rules do not cover.
    pub about_path: bool,
    /// The position from which its host is probed: its own, or that of the `local-exec`s just before it.
    pub probed_from: usize,
    /// The resources that the provisioner races, which end the finding by being made.
    pub races: Vec<String>,
    pub finding: Finding,
}

#[derive(Default)]
pub struct Forecast {
    pub subjects: Vec<(Subject, Vec<Foreseen>)>,
    pub notices: Vec<String>,
}

impl Knowledge {
    /// The planned resources that have provisioners to run.
    pub fn subjects(&mut self, run: &Run) -> Vec<Subject> {
        let blocks = self.view(run, false).1.blocks().filter(|block| block.has_provisioners);
        let provisioned: HashSet<String> = blocks.map(|block| block.address).collect();
        let mut subjects = Vec::new();
        for resource in
            run.resources.values().filter(|resource| provisioned.contains(&address::block(&resource.address)))
        {
            // A tainted object is destroyed without its provisioners.
            let destroyed = matches!(resource.action, Action::Delete | Action::Replace)
                && !self.ledger.tainted.contains(&resource.address);
            let created = matches!(resource.action, Action::Create | Action::Replace);
            let cycles = [(true, destroyed), (false, created)].into_iter().filter(|(_, happens)| *happens);
            subjects.extend(cycles.map(|(destroying, _)| Subject {
                address: resource.address.clone(),
                destroying,
                waiting: None,
            }));
        }
        subjects
    }

    /// The work of judging them, to be run on a thread that may block.
    pub fn forecast(&mut self, run: &Run, subjects: Vec<Subject>) -> impl FnOnce() -> Forecast + use<> {
        let views = [false, true].map(|destroying| self.view(run, destroying).0.clone());
        let (config, environment) = (self.project.config.clone(), self.environment.clone());
        let progress: HashMap<String, Progress> =
            run.resources.values().map(|it| (it.address.clone(), progress(it))).collect();
        let informed = self.ledger.is_informed() || run.phase == Phase::Applying || run.summary.is_some();
        let pending = self.pending_blocks(run);
        let call = &self.project.call;
        let unrefreshed = call.assumed || call.invocation.flag("refresh") == Some(false);
        let is_hosted = self.project.is_hosted();
        // In an apply, Terraform reports what it cannot evaluate.
        let only_checking = run.info.operation == "plan";
        let unplanned = subjects.iter().map(|it| &it.address).filter(|_| only_checking && self.project.plan.is_none());
        let existing: HashSet<String> = unplanned.filter(|address| self.may_exist(address)).cloned().collect();
        move || {
            let is_pending = |block: &str| pending.as_ref().is_none_or(|pending| pending.contains(block));
            let evaluators = views.map(|objects| Evaluator::new(config.clone(), objects).with_pending(is_pending));
            let mut judge =
                Judge { evaluators: &evaluators, environment, inspected: BTreeMap::new(), troubles: BTreeMap::new() };
            let vantage = vantage();
            let progress = |address: &str| {
                if informed { progress.get(address).copied().unwrap_or(Progress::Existing) } else { Progress::Unknown }
            };
            let survey = Survey::new(&evaluators[0], &vantage, &progress).unrefreshed(unrefreshed);
            let mut forecast = Forecast::default();
            for subject in subjects {
                let mut foreseen = judge.subject(&subject, &survey, &mut forecast.notices);
                let caveats = [is_hosted.then_some(HOSTED), existing.contains(&subject.address).then_some(EXISTING)];
                for caveat in caveats.into_iter().flatten() {
                    for Foreseen { finding, .. } in &mut foreseen {
                        finding.verdict = finding.verdict.min(Verdict::Likely);
                        finding.evidence.push(caveat.to_owned());
                    }
                }
                forecast.subjects.push((subject, foreseen));
            }
            if only_checking {
                forecast.notices.extend(judge.unchecked());
            }
            forecast
        }
    }

    /// Whether Terraform may keep an object that it has, or is given, instead of creating this resource.
    fn may_exist(&self, address: &str) -> bool {
        // Terraform moves an object by itself when `count` is added or taken away.
        let recounted = address.strip_suffix("[0]").map_or_else(|| format!("{address}[0]"), str::to_owned);
        !self.ledger.tainted.contains(address)
            && (self.ledger.knows(address) || self.ledger.knows(&recounted) || self.project.config.may_adopt(address))
    }

    /// The blocks that the run has yet to act on, once its whole plan is known.
    fn pending_blocks(&self, run: &Run) -> Option<HashSet<String>> {
        let plan = self.project.plan.as_ref();
        let planned = plan.iter().flat_map(|plan| &plan.changes).map(|it| (&it.address, it.action));
        let changes = planned.chain(run.resources.values().map(|it| (&it.address, it.action)));
        let is_done = |address| run.resources.get(address).is_some_and(|it| it.status == ResourceStatus::Succeeded);
        let left = changes.filter(|&(address, action)| action != Action::Noop && !is_done(address));
        (plan.is_some() || run.summary.is_some()).then(|| left.map(|(address, _)| address::block(address)).collect())
    }
}

fn progress(resource: &Resource) -> Progress {
    match (resource.action, resource.status == ResourceStatus::Succeeded) {
        (Action::Create | Action::Replace, true) => Progress::Created,
        (Action::Create | Action::Replace, false) => Progress::ToCreate,
        (Action::Update, false) => Progress::Changing,
        _ => Progress::Existing,
    }
}

struct Judge<'a> {
    /// For creating, and for destroying.
    evaluators: &'a [Evaluator; 2],
    environment: Environment,
    /// By every argument but the host: thousands of instances share one key and one agent.
    inspected: BTreeMap<Vec<(Arg, Option<String>)>, Local>,
    /// By block and argument, the first reason why it could not be checked.
    troubles: BTreeMap<(String, String), String>,
}

/// Adds what is unknown to a finding that rests on a file which the run may write.
fn qualify(mut findings: Vec<Finding>, provisioner: &ProvisionerConfig) -> Vec<Finding> {
    for finding in findings.iter_mut().filter(|finding| finding.verdict == Verdict::Likely) {
        let provisional = provisioner.provisional.iter().find(|(source, _)| finding.source.as_ref() == Some(source));
        let caveat =
            |(_, writer): &(_, _)| format!("Not certain: it reads a file, and {writer} may write files first.");
        finding.evidence.extend(provisional.map(caveat));
    }
    findings
}

impl Judge<'_> {
    fn subject(&mut self, subject: &Subject, survey: &Survey, notices: &mut Vec<String>) -> Vec<Foreseen> {
        let Subject { address, destroying, waiting } = subject;
        let mut foreseen: Vec<Foreseen> = Vec::new();
        let mut add = |(probed_from, position), about_path, Judgement { findings, races, .. }| {
            for finding in findings {
                if !foreseen.iter().any(|earlier| earlier.finding.same_fault(&finding)) {
                    let own = races.iter().filter(|_| finding.code == Code::PathNotOrdered);
                    let races = own.filter(|(hop, _)| finding.hop == Some(*hop)).map(|(_, it)| it.clone()).collect();
                    let destroying = *destroying;
                    foreseen.push(Foreseen { destroying, position, about_path, probed_from, races, finding });
                }
            }
        };
        let mut judge_path = |connection: &Connection| {
            // What is being destroyed has no way to it in the configuration any more.
            let mut judgement = if *destroying { Judgement::default() } else { survey.judge(address, connection) };
            for notice in judgement.notices.drain(..) {
                if !notices.contains(&notice) {
                    notices.push(notice);
                }
            }
            judgement
        };
        if let Some((position, connection)) = waiting {
            add((*position, *position), true, judge_path(connection));
            return foreseen;
        }
        let evaluator = &self.evaluators[usize::from(*destroying)];
        let addresses =
            evaluator.objects().get(address).map(|object| state::addresses(&object.attributes)).unwrap_or_default();
        let provisioners = evaluator.provisioners(address, *destroying).unwrap_or_default();
        let mut probed_from = 0;
        for (position, provisioner) in provisioners.iter().enumerate().filter(|(_, it)| it.kind != "local-exec") {
            let (connection, script) = (&provisioner.connection, provisioner.crlf_script.as_ref());
            let findings = rules::configuration(connection, self.inspect(connection), &addresses, script);
            let findings = qualify(findings, provisioner);
            add((probed_from, position), false, Judgement { findings, ..Judgement::default() });
            for (argument, reason) in &provisioner.troubles {
                self.troubles.entry((address::block(address), argument.clone())).or_insert_with(|| reason.clone());
            }
            add((probed_from, position), true, judge_path(connection));
            probed_from = position + 1;
        }
        foreseen
    }

    fn unchecked(&self) -> impl Iterator<Item = String> {
        let named = self.troubles.iter().take(TROUBLES_SHOWN);
        let more = self.troubles.len().checked_sub(TROUBLES_SHOWN).filter(|&more| more > 0);
        named
            .map(|((block, argument), reason)| format!("The {argument} of {block} was not checked: {reason}."))
            .chain(more.map(|more| format!("Other arguments that were not checked: {more}.")))
    }

    fn inspect(&mut self, connection: &Connection) -> &Local {
        let args = connection.settings.keys().filter(|&&arg| arg != Arg::Host);
        let key = args.map(|&arg| (arg, connection.get(arg).known().map(str::to_owned))).collect();
        self.inspected
            .entry(key)
            .or_insert_with(|| tokio::runtime::Handle::current().block_on(inspect(connection, &self.environment)))
    }
}

/// The networks to which this machine has a route of their own.
fn vantage() -> Vantage {
    let routes = route_manager::RouteManager::new().and_then(|mut routes| routes.list()).unwrap_or_default();
    // VPNs replace the default route with two halves of the address space.
    let specific = routes.iter().filter(|route| route.prefix() > 1);
    Vantage { networks: specific.filter_map(|route| IpNet::new(route.destination(), route.prefix()).ok()).collect() }
}
