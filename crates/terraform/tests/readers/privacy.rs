//! Values that a log holds and that must not come out of the reader.

use applywatch_model::RunStatus;

use crate::{HANDLINGS, entries, run, text};

#[track_caller]
fn assert_hides(log: &str, value: &str) {
    assert!(log.contains(value));
    let handled = HANDLINGS.map(|(handling, handle)| (handling, handle(log)));
    for (handling, log) in [("clean", log.to_owned())].into_iter().chain(handled) {
        let kept = format!("{:?}", entries(&log));
        // Behind a gutter, a bare `Error:` may be any program's. It is then not a run, and nothing is kept.
        let is_refused = kept == "[]" && handling != "clean";
        assert!(!kept.contains(value) && (kept.contains("Ended") || is_refused), "{handling}: {kept}");
    }
}

#[test]
fn a_plans_diff_is_not_kept() {
    for name in ["changing-colour.log", "changing-tofu.log", "old-0.11.log", "old-0.12.log"] {
        assert_hides(&text(name), "only-in-the-diff");
    }
    assert_hides(&text("terragrunt.log"), "named-in-state");
}

#[test]
fn the_state_dump_is_not_kept_even_when_cut_off() {
    let state = r#"{"version":4,"terraform_version":"1.15.5","resources":[{"password":"planted"}]}"#;
    let message = format!(r#"{{"@level":"info","@message":"Emergency state dump","state":{state},"type":"log"}}"#);
    let indented = format!("{:#}", state.parse::<serde_json::Value>().unwrap());
    for dump in [&message, &message[..message.len() - 18], state, &indented] {
        assert_hides(&format!("a.b: Creating...\n{dump}"), "planted");
    }
}

#[test]
fn sensitive_outputs_and_a_snippets_values_are_not_kept() {
    for log in [
        r#"{"type":"outputs","outputs":{"a":{"sensitive":true,"type":"string","value":"planted"}}}"#,
        r#"{"type":"diagnostic","diagnostic":{"summary":"Bad","snippet":{"values":[{"statement":"is planted"}]}}}"#,
        "\nError: Bad\n\n  on main.tf line 1:\n   1: a = var.x\n    ├────────\n    │ var.x is \"planted\"\n\nWhy.\n",
        "╷\n│ Error: Bad\n│ \n│   on main.tf line 1:\n│    1: a = var.x\n│     │ var.x is \"planted\"\n│ \n│ Why.\n╵\n",
        "\nError: Bad\n\n  on main.tf line 1:\n    │ var.x is \"planted\"\n\na.b: Creating...\n",
        "\nError: file provisioner error\n\n  on main.tf line 1:\n   1: a = var.x\n    │ var.x is \"planted\"\n",
        "│     │ var.x is \"planted\"\n╵\na.b: Creating...\n",
        "var.x\n  Enter a value: planted\n\na.b: Creating...\n",
    ] {
        assert_hides(log, "planted");
    }
}

#[test]
fn debug_logs_are_not_kept_and_hide_nothing_else() {
    for record in [
        "2027-01-02T08:00:00.123Z [INFO]  CLI args: []string{\"-var\", \"x=planted\"}",
        "2027-01-02T08:00:00.123+0100 [DEBUG] provider: request:\nPOST / HTTP/1.1\n\nbody=planted",
        "2027/01/02 08:00:00 [TRACE] planted",
        r#"{"@level":"debug","@message":"planted","@module":"provider","type":"x"}"#,
    ] {
        let log = format!("a.b: Creating...\n{record}\n\nError: Bad\n\n{record}\n");
        assert_hides(&log, "planted");
        assert_hides(&format!("{record}\n{log}"), "planted");
        assert_eq!(run(&log).status, RunStatus::Failed, "{record}");
    }
}
