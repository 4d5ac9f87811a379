//! Changing a stored run in place.

use std::fs;

use applywatch_history::{Cursor, Query};
use applywatch_model::{Diagnostic, Kind, Redactor, Severity};

use crate::scenario::{NOON, Script, WEB, found, fresh, noisy, ordinary, replayed};

fn printing(word: &str) -> Script {
    let error = Diagnostic::new(Severity::Error, format!("refused {word}"), format!("it was {word}"));
    noisy(ordinary("prod", NOON, &format!("+ login {word}")), 900)
        .print(WEB, word)
        .then(Kind::Diagnostic(Box::new(error)))
        .end(1)
}

fn hiding(word: &str) -> impl FnMut(&mut Kind) + Clone + use<> {
    let mut redactor = Redactor::default();
    redactor.learn([word]);
    move |kind| redactor.event(kind)
}

#[tokio::test]
async fn a_rewritten_run_is_as_if_recorded_so_and_leaves_no_trace() {
    let ((home, history), (_other, expected)) = (fresh().await, fresh().await);
    printing("zqxzqxword").record_by(&history, "run", 100).await;
    printing("(hidden)").record_by(&expected, "run", 100).await;
    let mut cursor = Cursor::default();
    history.events_after("run", &mut cursor).await.unwrap();
    let bytes = || ["history.db", "history.db-wal"].map(|name| fs::read(home.path().join(name)).unwrap()).concat();
    let holds_a_trace = || bytes().windows(3).any(|bytes| bytes == b"zqx");
    assert!(holds_a_trace());

    history.rewrite("run", hiding("zqxzqxword")).await.unwrap();
    assert!(!holds_a_trace());
    assert_eq!(replayed(&history, "run").await, replayed(&expected, "run").await);
    let all = Query::parse("").unwrap();
    assert_eq!(history.list(&all).await.unwrap(), expected.list(&all).await.unwrap());
    assert_eq!(found(&history, "zqx").await, "");
    assert_eq!(found(&history, r#""login (hidden)" "was (hidden)" host:203.0.113.7 project:prod"#).await, "run");
    assert_eq!(history.events_after("run", &mut cursor).await.unwrap(), []);

    let before = bytes();
    history.rewrite("run", hiding("never printed")).await.unwrap();
    assert!(bytes() == before, "a rewrite that changes nothing wrote something");
}
