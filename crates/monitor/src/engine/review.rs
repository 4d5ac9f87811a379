//! Gathers everything that is wrong with one resource now.

use applywatch_model::rules::{self, Case};
use applywatch_model::{
    Action, Arg, Code, Finding, Hop, Millis, Origin, Resource, ResourceStatus, Run, Stage, Verdict,
};

use super::visit::{Id, Owner, Progress, Visit};
use super::visits::Visits;
use crate::project::Foreseen;

/// Nothing while some of its credentials are still being inspected.
pub fn findings(run: &Run, index: usize, visits: &Visits, foreseen: &[Foreseen], now: Millis) -> Option<Vec<Finding>> {
    let resource = &run.resources[index];
    let mut findings: Vec<Finding> = Vec::new();
    for &id in visits.of(index) {
        let visit = &visits.all[&id];
        if visit.progress != Progress::Succeeded {
            findings.extend(diagnose(run, resource, visit, &visit.connection, now)?);
            findings.extend(through_strays(run, resource, visits, id, now));
            let Owner::Provisioner { index: provisioner, .. } = visit.owner else { continue };
            findings.extend(rules::ready_too_late(run, resource, provisioner, &visit.connection));
        }
    }
    for foreseen in foreseen.iter().filter(|foreseen| still_holds(foreseen, run, resource)) {
        let Finding { code, hop, .. } = foreseen.finding;
        if !findings.iter().any(|seen| (seen.code, seen.hop) == (code, hop)) {
            findings.push(foreseen.finding.clone());
        }
    }
    // A fault that was foreseen and is now seen is one finding, and the user was told of it once.
    for finding in &mut findings {
        let told =
            |it: &Finding| it.is_open() && it.provisioner.is_none() && (it.code, it.hop) == (finding.code, finding.hop);
        if resource.findings.iter().any(told) {
            finding.provisioner = None;
        }
    }
    Some(findings)
}

fn diagnose(
    run: &Run,
    resource: &Resource,
    visit: &Visit,
    connection: &applywatch_model::Connection,
    now: Millis,
) -> Option<Vec<Finding>> {
    let Owner::Provisioner { index, .. } = visit.owner else { return None };
    let block = visit.block.as_ref();
    Some(rules::diagnose(&Case {
        resource,
        provisioner: index,
        connection,
        local: visit.local.as_ref()?,
        source: block.map(|block| &block.source),
        crlf_script: block.and_then(|block| block.crlf_script.as_ref()),
        other_address: visit.siblings.found.as_ref().filter(|it| it.confirmed).map(|it| &it.address),
        interrupted: run.interrupted,
        now,
    }))
}

/// What would be wrong if each host that could be the visit's were its host.
fn through_strays(run: &Run, resource: &Resource, visits: &Visits, id: Id, now: Millis) -> Vec<Finding> {
    let visit = &visits.all[&id];
    if visit.knows_host() || !matches!(visit.progress, Progress::Waiting | Progress::GaveUp) {
        return Vec::new();
    }
    let suppose = |stray: &Visit| {
        let (Owner::OneOf { attempts, candidates }, Owner::Provisioner { index, .. }) = (&stray.owner, &visit.owner)
        else {
            return None;
        };
        let endpoint = stray.endpoint.as_ref()?;
        let (mut resource, mut connection) = (resource.clone(), visit.connection.clone());
        connection.learn(Arg::Host, &endpoint.host, Origin::CoreLog);
        connection.learn(Arg::Port, &endpoint.port.to_string(), Origin::CoreLog);
        resource.provisioners[*index].target = Some(connection.target());
        resource.attempts.extend(attempts.iter().cloned());
        let findings = diagnose(run, &resource, visit, &connection, now)?.into_iter().filter(|it| it.hop.is_some());
        Some((endpoint.to_string(), candidates.len(), findings.collect::<Vec<_>>()))
    };
    let suppositions: Vec<_> = visits.strays_of(id).filter_map(suppose).collect();
    let mut findings: Vec<Finding> = Vec::new();
    for (host, owners, supposed) in &suppositions {
        for finding in
            supposed.iter().filter(|it| !findings.iter().any(|other| other.same_fault(it))).cloned().collect::<Vec<_>>()
        {
            let sharing: Vec<_> = suppositions
                .iter()
                .filter(|(.., all)| all.iter().any(|it| it.same_fault(&finding)))
                .map(|it| it.0.as_str())
                .collect();
            let whichever = sharing.len() == suppositions.len() && sharing.len() >= *owners;
            let verdict = if whichever { finding.verdict } else { finding.verdict.min(Verdict::Likely) };
            let summary = format!(
                "{} That host belongs to one of {owners} resources, and may not be this one's.",
                finding.summary
            );
            let evidence = format!(
                "Terraform does not say which resource {host} is for. The same was seen at: {}.",
                sharing.join(", ")
            );
            findings.push(Finding { verdict, summary, ..finding }.evidence(evidence));
        }
    }
    findings
}

/// Whether the run has yet to prove a forecast wrong, or to replace it with what was seen.
fn still_holds(foreseen: &Foreseen, run: &Run, resource: &Resource) -> bool {
    let is_made = |address| run.resources.get(address).is_some_and(|it| it.status == ResourceStatus::Succeeded);
    let cycle = resource
        .provisioners
        .iter()
        .filter(|it| (resource.cycles[it.cycle].action == Action::Delete) == foreseen.destroying);
    let [first, own] = [foreseen.probed_from, foreseen.position].map(|position| cycle.clone().nth(position));
    // A race that the provisioner has lost by giving up stays lost.
    if !foreseen.races.is_empty() && foreseen.races.iter().all(is_made) && own.is_none_or(|it| it.ok != Some(false)) {
        return false;
    }
    let stage = if matches!(foreseen.finding.code, Code::KeyNotInstalled | Code::WrongUser) {
        Stage::Login
    } else {
        Stage::Port
    };
    let hop = foreseen.finding.hop.unwrap_or(Hop::Target);
    let mut passes = resource.attempts.iter().filter_map(|attempt| attempt.passed(hop, stage));
    let Some(own) = own else {
        let probed = foreseen.about_path && first.is_some_and(|first| passes.any(|at| at >= first.started_at));
        return !probed && resource.status != ResourceStatus::Succeeded;
    };
    foreseen.about_path && !passes.any(|at| own.ended_at.is_none_or(|ended| at <= ended)) && own.ok != Some(true)
}

#[cfg(test)]
mod tests {
    use applywatch_model::{Attempt, By, Event, Kind, Outcome};

    use super::*;

    const WEB: &str = "a.web";

    fn holds(foreseen: &Foreseen, later: &[Kind]) -> bool {
        let start = |address: &str| Kind::Started { address: address.into(), action: Action::Create };
        let kinds = [WEB, "a.route", "a.rule"].map(start).into_iter().chain(later.iter().cloned());
        let run = Run::fold(&kinds.map(|kind| Event { at: 5, kind }).collect::<Vec<_>>());
        still_holds(foreseen, &run, &run.resources[WEB])
    }

    fn foreseen(code: Code, position: usize) -> Foreseen {
        let finding = Finding::new(code, Verdict::Likely, "summary", "fix");
        Foreseen { destroying: false, position, about_path: true, probed_from: 0, races: Vec::new(), finding }
    }

    fn provisioner(kind: &str) -> Kind {
        Kind::ProvisionerStarted { address: WEB.into(), provisioner: kind.into() }
    }

    #[test]
    fn a_race_ends_when_all_that_it_names_is_made_in_time() {
        let race = Foreseen { races: vec!["a.route".into(), "a.rule".into()], ..foreseen(Code::PathNotOrdered, 0) };
        let end = |address: &str, ok| Kind::Finished { address: address.into(), ok, id: None };
        assert!(holds(&race, &[end("a.route", true)]));
        assert!(holds(&race, &[end("a.route", true), end("a.rule", false)]));
        assert!(!holds(&race, &[end("a.route", true), end("a.rule", true)]));
        let gave_up = Kind::ProvisionerFinished { address: WEB.into(), ok: false };
        assert!(holds(&race, &[provisioner("file"), gave_up, end("a.route", true), end("a.rule", true)]));
    }

    #[test]
    fn a_probe_during_the_local_exec_before_it_disproves_a_forecast_about_the_path() {
        let (host, steps, outcome) = ("10.0.0.5".into(), Vec::new(), Outcome::Connected);
        let attempt = Attempt { by: By::Probe, started_at: 5, ended_at: 6, host, port: 22, steps, outcome };
        let probed = [provisioner("local-exec"), Kind::Attempt { address: WEB.into(), attempt: attempt.into() }];
        assert!(holds(&foreseen(Code::NoPublicAddress, 1), &probed[..1]));
        assert!(!holds(&foreseen(Code::NoPublicAddress, 1), &probed));
        assert!(holds(&Foreseen { probed_from: 2, ..foreseen(Code::NoPublicAddress, 2) }, &probed));
        assert!(holds(&Foreseen { about_path: false, ..foreseen(Code::ScriptCrlf, 1) }, &probed));
    }
}
