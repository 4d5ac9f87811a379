//! Appending, reading back and forgetting.

use std::time::Duration;

use applywatch_history::{Cursor, Error, History, Query, new_id};
use applywatch_model::{Event, Kind, Run, RunStatus};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::scenario::{NOON, Script, WEB, found, fresh, noisy, ordinary, replayed};

fn any_event() -> impl Strategy<Value = Event> {
    ("[ab]", "(?s).{0,12}", 0..3, NOON..NOON + 9000).prop_map(|(address, text, which, at)| {
        let kind = match which {
            0 => Kind::Output { address: address.into(), text },
            1 => Kind::Log { text },
            _ => Kind::Notice { text },
        };
        Event { at, kind }
    })
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_events_in_any_batches_come_back_the_same(events in prop::collection::vec(any_event(), 1..60), size in 1..20_usize) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (_home, history) = fresh().await;
            let script = Script { events, now: NOON };
            script.record_by(&history, "run", size).await;
            assert_eq!(replayed(&history, "run").await, script.events);
        });
    }
}

#[tokio::test]
async fn cursors_give_each_event_and_line_once() {
    let (_home, history) = fresh().await;
    let first = Script::begin("prod", NOON).start(WEB).print(WEB, "one").print("other.b", "not ours");
    let second =
        Script { events: Vec::new(), now: NOON + 5 }.print(WEB, "two").then(Kind::Log { text: "log".into() }).end(0);
    let (mut events, mut lines) = (Cursor::default(), Cursor::default());
    let mut recorder = history.recorder("run").await.unwrap();
    assert_eq!(history.checkpoint("run").await.unwrap(), None);
    for (script, checkpoint, line, count) in [(&first, Some("12"), "one", 2), (&second, None, "two", 1)] {
        recorder.append(&script.events, &first.digest(), checkpoint).await.unwrap();
        let output = history.output("run", Some(WEB), &mut lines).await.unwrap();
        assert_eq!(output.iter().map(|it| (it.at, it.text.as_str())).collect::<Vec<_>>(), [(script.now, line)]);
        assert_eq!(history.events_after("run", &mut events).await.unwrap().len(), count);
        assert_eq!(history.events_after("run", &mut events).await.unwrap(), []);
        assert_eq!(history.checkpoint("run").await.unwrap().as_deref(), Some("12"));
    }
    assert_eq!(history.output("run", None, &mut Cursor::default()).await.unwrap()[0].text, "log");
    assert_eq!(history.run("run").await.unwrap().status, RunStatus::Succeeded);
}

#[tokio::test]
async fn long_output_comes_in_pages() {
    let (_home, history) = fresh().await;
    noisy(Script::begin("prod", NOON), 35_000).record(&history, "run").await;
    let (mut cursor, mut pages) = (Cursor::default(), Vec::new());
    while pages.last() != Some(&0) {
        pages.push(history.output("run", Some(WEB), &mut cursor).await.unwrap().len());
    }
    assert_eq!((pages.len(), pages.iter().sum()), (3, 35_000));
}

#[tokio::test]
async fn a_run_is_named_by_id_prefix_or_last() {
    let (_home, history) = fresh().await;
    assert!(matches!(history.resolve("last").await, Err(Error::Empty)));
    for (id, started) in [("abc", NOON), ("abcdef", NOON + 1), ("b12", NOON - 86_400_000)] {
        ordinary("prod", started, "").end(0).record(&history, id).await;
    }
    for (name, id) in [("abc", "abc"), ("abcd", "abcdef"), ("b", "b12"), ("last", "b12")] {
        assert_eq!(history.resolve(name).await.unwrap(), id);
    }
    assert!(matches!(history.resolve("ab").await, Err(Error::Ambiguous(_))));
    for missing in ["", "%", "a_c", "x' OR 1 --"] {
        assert!(matches!(history.resolve(missing).await, Err(Error::NoSuchRun(_))), "{missing}");
    }
    for bad in ["", "last", "../x", "-f", "a b"] {
        assert!(matches!(history.recorder(bad).await, Err(Error::BadId(_))), "{bad}");
    }
}

#[tokio::test]
async fn a_late_reprobe_does_not_reopen_the_listing() {
    let (_home, history) = fresh().await;
    let running = ordinary("prod", NOON, "hello");
    let stale = running.digest();
    running.end(1).record(&history, "run").await;
    let late = Script { events: Vec::new(), now: NOON + 9000 }.print(WEB, "latecomer");
    history.recorder("run").await.unwrap().append(&late.events, &stale, None).await.unwrap();
    let listing = &history.list(&Query::default()).await.unwrap()[0];
    assert_eq!((listing.status, listing.started_at.as_str()), (RunStatus::Failed, "2027-01-02T12:00:00.000Z"));
    assert_eq!(found(&history, "latecomer hello").await, "run");
}

#[tokio::test(flavor = "multi_thread")]
async fn twenty_writers_share_a_brand_new_folder() {
    let parent = tempfile::tempdir().unwrap();
    let home = parent.path().join("new/home");
    let mut writers = tokio::task::JoinSet::new();
    for _ in 0..20 {
        let home = home.clone();
        writers.spawn(async move {
            let (id, script) = (new_id(), noisy(ordinary("prod", NOON, ""), 40).end(0));
            script.record_by(&History::open(&home).await.unwrap(), &id, 4).await;
            (id, script.events)
        });
    }
    let written = writers.join_all().await;
    let history = History::open(&home).await.unwrap();
    for (id, events) in written {
        assert_eq!(replayed(&history, &id).await, events);
    }
    assert_eq!(history.set_aside(), None);
}

#[tokio::test]
async fn a_listener_wakes_to_a_commit_that_it_can_read() {
    let (home, reader) = fresh().await;
    let mut changes = reader.changes().unwrap();
    let script = Script::begin("prod", NOON).start(WEB);
    let writer = History::open(home.path()).await.unwrap();
    let listen = async {
        changes.next().await;
        reader.run("run").await.unwrap()
    };
    let (run, ()) = tokio::join!(tokio::time::timeout(Duration::from_secs(30), listen), script.record(&writer, "run"));
    assert_eq!(run.unwrap(), Run::fold(&script.events));
}

#[tokio::test]
async fn forgetting_leaves_no_trace_and_returns_the_space() {
    let (home, history) = fresh().await;
    ordinary("kept", NOON, "other").end(0).record(&history, "kept").await;
    let before = history.space_used();
    noisy(ordinary("zqxproject", NOON, "zqxword"), 5000).end(0).record_by(&history, "gone", 500).await;
    let holds_a_trace = || {
        let files = std::fs::read_dir(home.path()).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
        files.flatten().collect::<Vec<u8>>().windows(3).any(|bytes| bytes == b"zqx")
    };
    assert!(holds_a_trace() && history.space_used() > before + 300_000);
    history.forget("gone").await.unwrap();
    assert!(!holds_a_trace());
    assert!(history.space_used() <= before + 32_768, "{} from {before}", history.space_used());
    assert_eq!(found(&history, "").await, "kept");
    assert!(matches!(history.forget("gone").await, Err(Error::NoSuchRun(_))));
}

#[tokio::test]
async fn a_run_forgotten_while_it_goes_stays_forgotten() {
    let (_home, history) = fresh().await;
    let script = ordinary("prod", NOON, "").end(0);
    let mut recorder = history.recorder("run").await.unwrap();
    recorder.append(&script.events[..2], &script.digest(), None).await.unwrap();
    history.forget("run").await.unwrap();
    recorder.append(&script.events[2..], &script.digest(), None).await.unwrap();
    assert_eq!(found(&history, "").await, "");
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_history() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempfile::tempdir().unwrap();
    let history = History::open(&parent.path().join("home")).await.unwrap();
    ordinary("prod", NOON, "").record(&history, "run").await;
    let files = std::fs::read_dir(history.home()).unwrap().map(|file| file.unwrap().path());
    for path in files.chain([history.home().to_owned()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}
