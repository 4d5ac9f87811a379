//! The messages and lines that the recorded runs do not have.

use applywatch_model::{Action, Kind};
use serde_json::{Value, json};

use crate::kinds;

fn message(name: &str, text: &str, mut fields: Value) -> Vec<Kind> {
    let envelope =
        json!({ "@message": text, "@module": "terraform.ui", "@timestamp": "2027-01-02T09:00:00+01:00", "type": name });
    fields.as_object_mut().unwrap().extend(envelope.as_object().unwrap().clone());
    said(&fields.to_string())
}

fn said(log: &str) -> Vec<Kind> {
    kinds(log).into_iter().filter(|kind| !matches!(kind, Kind::Ended { .. } | Kind::TimesEstimated)).collect()
}

fn started(address: &str, action: Action) -> Kind {
    Kind::Started { address: address.into(), action }
}

fn finished(address: &str, ok: bool) -> Kind {
    Kind::Finished { address: address.into(), ok, id: None }
}

#[test]
fn announcements_mean_the_same_in_both_views() {
    for (name, text, expected) in [
        ("log", "\nInterrupt received.\n", Kind::Interrupted),
        ("log", "Two interrupts received. Exiting immediately.", Kind::Interrupted),
        ("log", "Running plan in the remote backend. Output will stream here.", Kind::Remote),
        ("state_lock_acquire", "Acquiring state lock. This may take a few moments...", Kind::Locking),
    ] {
        assert_eq!([message(name, text, json!({})), said(text)], [[expected.clone()], [expected]]);
    }
}

#[test]
fn ephemeral_resources_and_actions_are_other_work() {
    let resource = json!({ "hook": { "resource": { "addr": "ephemeral.a.b" }, "action": "open", "Msg": "" } });
    let action = json!({ "hook": { "action": { "addr": "action.a.b" }, "message": "half way" } });
    for (name, fields, expected) in [
        ("ephemeral_op_start", &resource, started("ephemeral.a.b", Action::Other)),
        ("ephemeral_action_started", &resource, started("ephemeral.a.b", Action::Other)),
        ("ephemeral_action_complete", &resource, finished("ephemeral.a.b", true)),
        ("ephemeral_op_errored", &resource, finished("ephemeral.a.b", false)),
        ("action_start", &action, started("action.a.b", Action::Other)),
        ("action_progress", &action, Kind::Output { address: "action.a.b".into(), text: "half way".into() }),
        ("action_errored", &action, finished("action.a.b", false)),
    ] {
        assert_eq!(message(name, "", fields.clone()), [expected], "{name}");
    }
    let opened = said("ephemeral.a.b: Opening...\nephemeral.a.b: Opening complete after 0s");
    assert_eq!(opened, [started("ephemeral.a.b", Action::Other), finished("ephemeral.a.b", true)]);
}

#[test]
fn drift_and_forgetting_mean_the_same_in_both_views() {
    let change = |action| json!({ "change": { "resource": { "addr": "a.b" }, "action": action } });
    assert_eq!(message("resource_drift", "", change("delete")), said("  # a.b has been deleted"));
    let forgotten = [Kind::Planned { address: "a.b".into(), action: Action::Remove, reason: None }];
    assert_eq!(message("planned_change", "", change("remove")), forgotten);
    assert_eq!(said(" # a.b will no longer be managed by Terraform, but will not be destroyed"), forgotten);
}

#[test]
fn an_unknown_type_or_shape_is_kept_as_its_headline() {
    let expected = [Kind::Log { text: "news".into() }];
    assert_eq!(message("invented_later", "news", json!({ "hook": { "thing": 1 } })), expected);
    assert_eq!(message("planned_change", "news", json!({ "change": [1] })), expected);
}

#[test]
fn the_sentence_that_opens_a_plan_is_not_kept_however_it_is_wrapped() {
    for opening in [
        "execution\nplan. Resource actions are indicated with the following symbols:",
        "execution plan. Resource actions are indicated with the\nfollowing symbols:",
    ] {
        let log = format!("Terraform used the selected providers to generate the following {opening}\n  + create\n");
        assert_eq!(said(&format!("{log}\na.b: Creating...\n")), [started("a.b", Action::Create)]);
    }
}

#[test]
fn our_own_findings_and_status_are_only_text() {
    let comments = [
        "[likely] port_silent: No answer.",
        "  Evidence  Error: none",
        "site · apply · 10s · 1 stuck",
        "     10s  a.b  connecting to 192.0.2.1:22, port silent",
        "The whole run: applywatch report 1",
    ];
    let progress = "a.b: creating...\na.b: provisioning with file...\na.b: provisioner failed\na.b: failed after 5m\n";
    let log = format!("{progress}\nError: Bad\n{}\n", comments.join("\n"));
    assert!(said(&log).ends_with(&comments.map(|text| Kind::Log { text: text.into() })));
    let run = crate::run(&log);
    let provisioner = &run.resources[0].provisioners[0];
    assert_eq!((provisioner.ok, provisioner.ended_at), (Some(false), Some(provisioner.started_at + 300_000)));
    assert_eq!((run.diagnostics.len(), run.diagnostics[0].detail.as_str()), (1, ""));
}

#[test]
fn our_own_announcements_mean_what_terraforms_do() {
    assert_eq!(said("Acquiring the state lock..."), [Kind::Locking]);
    assert_eq!(said("Interrupted: Terraform is stopping. A second interrupt stops it at once"), [Kind::Interrupted]);
    assert_eq!(said("a.b: changed outside Terraform (delete)"), said("  # a.b has been deleted"));
}

#[test]
fn a_try_to_connect_that_outlives_its_resource_starts_nothing() {
    let trying = "a.b (remote-exec): Connecting to remote host via SSH...\n";
    for end in ["a.b: provisioner failed\na.b: failed after 3s\n", "a.b: Creation complete after 3s\n"] {
        let resource = &crate::run(&format!("{trying}{end}{trying}")).resources[0];
        assert_eq!((resource.cycles.len(), resource.provisioners.len()), (1, 1), "{end}");
    }
}
