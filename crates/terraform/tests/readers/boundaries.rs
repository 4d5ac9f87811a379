//! Where runs begin and end, and what a live reader holds back.

use applywatch_model::{Kind, RunStatus};
use applywatch_terraform::log::{Clock, LINE_LIMIT, Reader};

use crate::{MODIFIED, SAVED, entries, fold, gist, kinds, read_pieces, run, runs, text};

fn before<'a>(log: &'a str, words: &str) -> &'a str {
    &log[..=log[..log.find(words).unwrap()].rfind('\n').unwrap()]
}

#[test]
fn runs_in_a_row_are_told_apart() {
    let names = ["failing.jsonl", "changing.jsonl", "failing-plain.log", "changing-colour.log", "old-0.11.log"];
    for first in names {
        for second in names {
            let both: Vec<_> = runs(&(text(first) + &text(second))).iter().map(gist).collect();
            assert_eq!(both, [first, second].map(|name| gist(&run(&text(name)))), "{first} then {second}");
        }
    }
}

#[test]
fn a_killed_run_ends_where_the_next_begins() {
    for name in ["failing.jsonl", "failing-plain.log"] {
        let whole = text(name);
        let runs = runs(&format!("{}{whole}", before(&whole, "slow: Creation complete")));
        assert_eq!(runs.len(), 2, "{name}");
        assert_eq!(runs[0].resources["terraform_data.slow"].ended_at(), None);
        assert_eq!(gist(&runs[1]), gist(&run(&whole)), "{name}");
    }
    assert_eq!(runs("a.b: Creating...\na.b: Creating...\n").len(), 2);
}

#[test]
fn a_plan_that_is_made_again_is_a_run_of_its_own() {
    for (name, first_start) in [("failing.jsonl", "apply_start"), ("failing-colour.log", ": Creating...\x1b")] {
        let whole = text(name);
        let runs = runs(&format!("{}{whole}", before(&whole, first_start)));
        assert_eq!((runs[0].status, runs[0].info.operation.as_str()), (RunStatus::Succeeded, "plan"), "{name}");
        assert_eq!(gist(&runs[1]), gist(&run(&whole)), "{name}");
    }
}

#[test]
fn a_repeated_version_message_splits_nothing() {
    let whole = text("failing.jsonl");
    let (version, head) = (whole.split_inclusive('\n').next().unwrap(), before(&whole, "slow: Creation complete"));
    assert_eq!(gist(&run(&format!("{version}{head}{version}{}", &whole[head.len()..]))), gist(&run(&whole)));
}

#[test]
fn a_cut_off_stream_ends_at_its_last_heartbeat() {
    let whole = text("failing.jsonl");
    let head = before(&whole, "slow: Creation complete");
    let (clean, cut) = (run(head), run(&whole[..head.len() + 200]));
    assert_eq!(cut.notices, ["A JSON message that is cut off or malformed was left out."]);
    assert_eq!((&cut.resources, cut.ended_at), (&clean.resources, clean.ended_at));
    assert!(cut.ended_at.unwrap() - cut.resources["terraform_data.slow"].started_at().unwrap() >= 10_000);
}

#[test]
fn text_without_a_line_of_terraforms_is_only_text() {
    let text = "Building\nError: no such package\nmain.c: In function 'main'\n+ run.sh\n{\"type\":\"x\"}\n";
    assert_eq!(entries(text), []);
    let (_, live) = read_pieces(Clock::Live, [text]);
    assert_eq!(live.iter().filter(|it| it.run == 0 && matches!(it.event.kind, Kind::Log { .. })).count(), live.len());
    assert_eq!(live.len(), 5);
}

#[test]
fn an_error_alone_is_a_failed_run() {
    let run = run("\nError: No configuration files\n\nApply requires configuration to be present.\n");
    assert_eq!((run.status, run.diagnostics[0].summary.as_str()), (RunStatus::Failed, "No configuration files"));
}

#[test]
fn quiet_releases_an_error_whose_end_is_not_marked() {
    let log = text("failing-plain.log");
    let (mut reader, mut entries) = (Reader::new(Clock::Live), Vec::new());
    reader.read(&log, MODIFIED, &mut entries);
    assert_eq!(fold(&entries)[0].diagnostics.len(), 3);
    reader.settle(MODIFIED, &mut entries);
    assert_eq!(fold(&entries)[0].diagnostics.len(), 4);
}

#[test]
fn a_line_past_the_limit_is_left_out_with_a_notice() {
    let flood = format!("a.b (local-exec): {}", "x".repeat(LINE_LIMIT));
    let log = format!("a.b: Creating...\n{flood}\na.b: Creation complete after 1s\n");
    let whole = entries(&log);
    let pieces = log.as_bytes().chunks(1 << 20).map(|piece| str::from_utf8(piece).unwrap());
    assert_eq!(read_pieces(SAVED, pieces).1, whole);
    let run = &fold(&whole)[0];
    assert_eq!(run.notices, ["A line longer than the limit of 16 MiB was left out."]);
    assert_eq!(run.counts().done, 1);
    assert_eq!(fold(&entries(&format!("Warning: Odd\n\n{flood}")))[0].notices, run.notices);
}

#[test]
fn deep_nesting_is_not_followed() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let run = run(&format!(r#"{{"type":"outputs","outputs":{{"a":{{"value":{deep}}}}}}}"#));
    assert_eq!(run.outputs[0].value.as_deref(), Some("(too large or too deeply nested to keep)"));
    let line = format!(r#"{{"a":{deep}}}"#);
    assert!(kinds(&format!("a.b: Creating...\n{line}")).contains(&Kind::Log { text: line }));
}

#[test]
fn an_endless_error_is_cut_and_says_so() {
    let run = run(&format!("Error: Long\n\n{}", "x\n".repeat(20_000)));
    assert!(run.diagnostics[0].detail.ends_with("x\n(further lines left out)"));
}
