//! A provisioner's failure or output that names no resource, as in an excerpt or before Terraform 0.15. It goes to a
//! stand-in resource, so that the usual rules apply, and their findings go to the run.

use applywatch_model::time::{MINUTE, span};
use applywatch_model::{
    Arg, Attempt, By, Code, Connection, Diagnostic, Event, Hop, Kind, Millis, Mode, Origin, Outcome, ProvisionerKind,
    Resource, Run, Severity, Verdict, address,
};
use applywatch_terraform::banner::{Banner, BannerLine};
use applywatch_terraform::connection_error;
use applywatch_terraform::core_log::{self, Line};
use applywatch_terraform::log::{STILL_TRYING, implied_by, loose_output};

use crate::draft::Draft;
use crate::{ProvisionerFacts, ResourceFacts, command, diagnose_resource};

const STAND_IN: &str = "unknown.unknown";
/// Keeps a log with thousands of such errors quick. They are nearly always alike.
const MOST_ERRORS: usize = 20;
const LONG_RUN: Millis = 5 * MINUTE;

/// Whether it says why a provisioner fails, and not whose.
pub(super) fn gives_reason(it: &Diagnostic) -> bool {
    it.address.is_none() && (it.summary.ends_with("provisioner error") || it.summary == STILL_TRYING)
}

pub fn findings(run: &Run, now: Millis) -> Vec<Draft> {
    // A heading at which the text is cut off adds nothing to the errors before it.
    let is_cut_off = |it: &Diagnostic| it.detail.is_empty() && run.diagnostics.len() > 1;
    let is_unowned = |it: &&Diagnostic| gives_reason(it) && !is_cut_off(it) || loose_output(it).is_some();
    let mut drafts: Vec<Draft> = Vec::new();
    for error in run.diagnostics.iter().filter(is_unowned).take(MOST_ERRORS) {
        for mut draft in diagnose(run, error) {
            if error.summary == STILL_TRYING {
                let mut known = run.resources.values().flat_map(|it| &it.findings);
                if known.any(|it| it.is_open() && [draft.code, Code::HostEmpty].contains(&it.code)) {
                    continue;
                }
                draft.verdict = draft.verdict.max(Verdict::Likely);
                draft.evidence.push("The log ends before any attempt has got further.".to_owned());
            }
            match drafts.iter_mut().find(|it| it.same_fault(&draft)) {
                Some(first) => {
                    draft.evidence.retain(|line| !first.evidence.contains(line));
                    first.evidence.append(&mut draft.evidence);
                }
                None => drafts.push(draft.evidence("The log does not say which resource this is about.")),
            }
        }
    }
    drafts.extend(run.diagnostics.iter().take(MOST_ERRORS).filter_map(|error| of_other_error(run, error)));
    drafts.extend(unshown(run, now));
    drafts
}

/// Old versions do not mark every error of a provisioner as one, and these providers run commands too.
fn of_other_error(run: &Run, error: &Diagnostic) -> Option<Draft> {
    let may_run_command = match &error.address {
        Some(owner) => ["external", "shell"].contains(&address::provider_type(owner)),
        None => error.source.is_none(),
    };
    let is_other = error.severity == Severity::Error && !error.summary.ends_with("provisioner error");
    let text = || format!("{}\n{}", error.summary, error.detail);
    let draft =
        (run.info.mode == Mode::Loaded && is_other && may_run_command).then(|| command::known_in(&text()))??;
    Some(draft.source(error.source.clone()))
}

/// These resources take no time themselves, so one that is long under way is in a provisioner that the log leaves out.
fn unshown(run: &Run, now: Millis) -> Option<Draft> {
    let is_such = |it: &&Resource| {
        ["null_resource", "terraform_data"].contains(&address::resource_type(&it.address))
            && it.provisioners.is_empty()
            && it.cycles.last().is_some_and(|it| it.ok.is_none() && now - it.started_at >= LONG_RUN)
    };
    let is_excerpt = run.info.mode == Mode::Loaded && run.diagnostics.is_empty() && run.resources.len() <= MOST_ERRORS;
    let resources = is_excerpt.then(|| run.resources.values().filter(is_such))?;
    let addresses: Vec<&str> = resources.map(|it| it.address.as_str()).collect();
    let summary = format!("A provisioner has run for over {}, and the log does not show what it does.", span(LONG_RUN));
    let advice = "Load the log from the provisioner's first line. Its last lines tell what it waits for.";
    let draft = Draft::new(Code::CommandStalled, Verdict::Transient, summary, advice);
    (!addresses.is_empty()).then(|| draft.evidence(format!("Still running: {}.", addresses.join(", "))))
}

fn diagnose(run: &Run, error: &Diagnostic) -> Vec<Draft> {
    let (at, address) = (run.updated_at, || STAND_IN.to_owned());
    let (mut kinds, mut connection, loose) = (implied_by(error, STAND_IN), Connection::default(), loose_output(error));
    if kinds.is_empty() {
        let provisioner = loose.map_or(ProvisionerKind::RemoteExec, |(kind, _)| kind.into());
        kinds.push(Kind::ProvisionerStarted { address: address(), provisioner });
    } else {
        kinds.push(Kind::Diagnostic(Box::new(Diagnostic { address: Some(address()), ..error.clone() })));
    }
    if let Some((_, output)) = loose {
        let mut banner = Banner::default();
        for line in output.lines() {
            match banner.read(line) {
                Some(BannerLine::Connecting(protocol)) => connection.learn(Arg::Type, protocol, Origin::Stream),
                Some(BannerLine::Value(arg, value)) => connection.learn(arg, value, Origin::Stream),
                _ => {}
            }
            kinds.push(Kind::Output { address: address().into(), text: line.to_owned() });
        }
    } else if let Some(Line::Dialling(target) | Line::Forwarding { target, .. }) = core_log::parse(&error.detail) {
        connection.learn(Arg::Host, &target.host, Origin::CoreLog);
    } else if let Some(failure) = connection_error::parse(&error.detail) {
        for (arg, value) in failure.settings(true) {
            connection.learn(arg, &value, Origin::Stream);
        }
        let is_targets = matches!(failure.outcome, Outcome::Failed { hop: Hop::Target, .. });
        let host = failure.host.filter(|_| is_targets).unwrap_or_default();
        let (port, outcome) = (connection.port(Arg::Port), failure.outcome);
        let attempt =
            Attempt { by: By::Terraform, started_at: at, ended_at: at, host, port, steps: Vec::new(), outcome };
        kinds.push(Kind::Attempt { address: address(), attempt: Box::new(attempt) });
    }
    let mut alone = Run { info: run.info.clone(), interrupted: run.interrupted, ..Run::default() };
    for kind in kinds {
        alone.apply(&Event { at, kind });
    }
    let provisioners = vec![ProvisionerFacts { connection: &connection, ..ProvisionerFacts::default() }];
    let facts = ResourceFacts { provisioners, ..ResourceFacts::default() };
    let found = diagnose_resource(&alone, &alone.resources[STAND_IN], &facts, at).findings;
    found.iter().map(|finding| Draft { provisioner: None, ..finding.into() }).collect()
}
