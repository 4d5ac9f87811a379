//! Properties of the fold, for any events in any order: a log may be cut, mixed or begun in mid-run.

use applywatch_model::{
    Action, Arg, Attempt, By, Code, Connection, Diagnostic, Event, Fault, Finding, Hop, Kind, MilestoneKind, Order,
    Origin, Outcome, ResourceStatus, Run, Severity, Stage, Verdict,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn kind(choice: u8, address: String, flag: bool, at: i64) -> Kind {
    let action = [Action::Create, Action::Delete, Action::Replace, Action::Read][usize::from(choice / 16 % 4)];
    match choice % 10 {
        0 => Kind::Planned { address, action, reason: None },
        1 => Kind::Started { address, action },
        2 => Kind::Finished { address, ok: flag, id: None },
        3 => Kind::ProvisionerStarted { address, provisioner: if flag { "file" } else { "local-exec" }.into() },
        4 => Kind::ProvisionerFinished { address, ok: flag },
        5 => Kind::Output { address: address.into(), text: "line".into() },
        6 => {
            let mut connection = Connection::default();
            connection.learn(Arg::Host, "198.18.0.1", Origin::Stream);
            Kind::Target { address, provisioner: usize::from(flag), target: Box::new(connection.target()) }
        }
        7 => {
            let silent =
                Outcome::Failed { hop: Hop::Target, stage: Stage::Port, fault: Fault::Silent, message: String::new() };
            let (host, outcome) = ("198.18.0.1".into(), if flag { Outcome::Connected } else { silent });
            let attempt = Attempt {
                by: By::Terraform,
                started_at: at - 3,
                ended_at: at,
                host,
                port: 22,
                steps: Vec::new(),
                outcome,
            };
            Kind::Attempt { address, attempt: Box::new(attempt) }
        }
        8 => {
            let finding = Finding {
                resolved_at: flag.then_some(at),
                ..Finding::new(Code::PortSilent, Verdict::Likely, "s", "f")
            };
            Kind::Finding { address: Some(address), finding: Box::new(finding) }
        }
        _ => Kind::Dependencies(vec![("a.r0".into(), vec![address.clone()]), (address, vec!["a.r0".into()])]),
    }
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    prop::collection::vec((any::<u8>(), 0..3u8, any::<bool>()), 0..60).prop_map(|choices| {
        let event =
            |((choice, resource, flag), at)| Event { at, kind: kind(choice, format!("a.r{resource}"), flag, at) };
        choices.into_iter().zip(10..).map(event).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn stored_events_fold_to_the_same_run(events in events()) {
        let stored: Vec<Event> = serde_json::from_str(&serde_json::to_string(&events).unwrap()).unwrap();
        prop_assert_eq!(Run::fold(&stored), Run::fold(&events));
    }

    #[test]
    fn output_changes_no_timeline(events in events()) {
        let (whole, bare) = (Run::fold(&events), Run::fold(events.iter().filter(|it| !matches!(it.kind, Kind::Output { .. }))));
        for resource in bare.resources.values() {
            prop_assert_eq!(resource.timeline(), whole.resources[&resource.address].timeline());
        }
    }

    #[test]
    fn an_ended_run_is_consistent(mut events in events(), exit_code in prop::option::of(0..2)) {
        events.push(Event { at: 100, kind: Kind::Ended { exit_code } });
        let run = Run::fold(&events);
        let order = Order::new(&run);
        prop_assert_eq!(run.counts().total(), run.resources.len());
        prop_assert!(order.critical_path().len() <= run.resources.len() + 1);
        for resource in run.resources.values() {
            prop_assert!(!matches!(resource.status, ResourceStatus::Running | ResourceStatus::Planned));
            prop_assert!(resource.findings.iter().filter(|finding| finding.is_open()).count() <= 1);
            let timeline = resource.timeline();
            prop_assert!(timeline.is_sorted_by_key(|milestone| milestone.at));
            prop_assert!(timeline.first().is_none_or(|first| first.kind == MilestoneKind::Started));
            let place = |kind| timeline.iter().position(|milestone| milestone.kind == kind).unwrap_or(usize::MAX);
            let rungs = [MilestoneKind::IpAssigned, MilestoneKind::PortOpen, MilestoneKind::Handshake, MilestoneKind::Authenticated];
            prop_assert!(rungs.map(place).is_sorted());
        }
    }
}

#[test]
fn whole_errors_replace_their_summaries_in_terraforms_order() {
    let whole = |address: Option<&str>, summary: &str| {
        let address = address.map(str::to_owned);
        Kind::Diagnostic(Box::new(Diagnostic { address, ..Diagnostic::new(Severity::Error, summary, "detail") }))
    };
    let mut run = Run::default();
    for (address, summary) in [("a.a", "first"), ("a.b[0]", "Invalid index"), ("a.b[1]", "Invalid index")] {
        run.apply(&Event { at: 1, kind: Kind::Started { address: address.into(), action: Action::Create } });
        run.apply(&Event { at: 1, kind: Kind::EarlyError { address: address.into(), summary: summary.into() } });
    }
    assert_eq!((run.diagnostics.len(), run.has_errors()), (3, false));
    for kind in [whole(None, "Invalid index"), whole(Some("a.a"), "first, wrapped"), Kind::Ended { exit_code: Some(1) }]
    {
        run.apply(&Event { at: 2, kind });
    }
    let summaries: Vec<&str> = run.diagnostics.iter().map(|it| &*it.summary).collect();
    assert_eq!(summaries, ["Invalid index", "first, wrapped"]);
    assert!(run.resources.values().all(|it| it.diagnostics.len() == 1));
}
