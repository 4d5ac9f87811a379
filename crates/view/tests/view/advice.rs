//! When a run can be saved, and that a printed command stays the command.

use applywatch_model::{
    Action, Arg, Attempt, By, Code, Connection, Fault, Finding, Hop, Kind, Leftovers, LockOutcome, Origin, Outcome,
    Run, Stage, Verdict, Word,
};
use applywatch_view::{NextStepKind, Rescue, causes, next_steps, rescue};

use crate::timed::Timed;

fn blocked(verdict: Verdict, command: Vec<Word>) -> Timed {
    let finding =
        Finding { command, hop: Some(Hop::Target), ..Finding::new(Code::FirewallBlocks, verdict, "Blocked.", "") };
    Timed::with_slots(10)
        .at(1, Kind::Started { address: "a.web".into(), action: Action::Create })
        .at(2, Kind::ProvisionerStarted { address: "a.web".into(), provisioner: "file".into() })
        .at(3, Kind::Finding { address: Some("a.web".into()), finding: Box::new(finding) })
}

fn first(run: &Run) -> Option<Rescue> {
    rescue(run, &causes(run)[0])
}

#[test]
fn only_a_run_that_still_tries_can_be_saved() {
    let waiting = || blocked(Verdict::Certain, Vec::new());
    assert!(first(&waiting().live()).unwrap().can_save);
    assert_eq!(first(&blocked(Verdict::Transient, Vec::new()).live()), None);
    assert_eq!(first(&waiting().at(4, Kind::ProvisionerFinished { address: "a.web".into(), ok: false }).live()), None);
    assert_eq!(first(&waiting().at(4, Kind::Interrupted).live()), None);
    assert_eq!(first(&waiting().end(1)), None);
}

#[test]
fn no_fix_can_save_a_run_after_its_last_attempt() {
    let after = |seconds: &[i64]| {
        let mut connection = Connection::default();
        connection.learn(Arg::Timeout, "40s", Origin::Configuration);
        let target = Kind::Target { address: "a.web".into(), provisioner: 0, target: Box::new(connection.target()) };
        let run = seconds.iter().fold(blocked(Verdict::Likely, Vec::new()).at(2, target), |run, second| {
            let (at, message) = (second * 1000 + 5, String::new());
            let outcome = Outcome::Failed { hop: Hop::Target, stage: Stage::Port, fault: Fault::Refused, message };
            let (by, host, steps) = (By::Terraform, String::new(), Vec::new());
            let attempt = Box::new(Attempt { by, started_at: at, ended_at: at, host, port: 22, steps, outcome });
            run.at(at, Kind::Attempt { address: "a.web".into(), attempt })
        });
        first(&run.live())
    };
    assert!(after(&[0, 1, 3, 7, 15]).is_some());
    assert_eq!(after(&[0, 1, 3, 7, 15, 31]), None);
}

#[test]
fn an_id_is_filled_in_once_terraform_has_reported_it() {
    let id = Word::Unknown { resource: "a.group".into(), attribute: "id".into() };
    let run = blocked(Verdict::Certain, vec!["open".into(), id]);
    assert_eq!(first(&run.clone().live()).unwrap().command.unwrap(), "open '<id of a.group>'");
    let made = Kind::Finished { address: "a.group".into(), ok: true, id: Some("sg-1".into()) };
    assert_eq!(first(&run.at(4, made).live()).unwrap().command.unwrap(), "open sg-1");
}

#[test]
fn text_is_one_argument_or_there_is_no_command() {
    let command =
        |text: &str| first(&blocked(Verdict::Certain, vec!["open".into(), text.into()]).live()).unwrap().command;
    for (text, quoted) in
        [("a'; b", r"'a'\''; b'"), ("$(a)", "'$(a)'"), ("{a,b}", "'{a,b}'"), ("~a!", "'~a!'"), ("", "''")]
    {
        assert_eq!(command(text), Some(format!("open {quoted}")));
    }
    assert_eq!([command("a\nb"), command("a\x1b]0;'"), command("a\u{202e}")], [None, None, None]);
}

#[test]
fn a_lock_is_the_only_thing_that_a_plan_can_leave() {
    let left = Leftovers { lock: Some(LockOutcome::Held { id: Some("7f".into()) }), ..Leftovers::default() };
    let planned = Timed::with_slots(10).plan("a.web", Action::Create);
    assert_eq!(next_steps(&planned.clone().end(1)), []);
    let [step] = &next_steps(&planned.at(1, Kind::Left(Box::new(left))).end(1))[..] else { panic!("not one step") };
    assert_eq!((step.kind, step.commands.join("")), (NextStepKind::Lock, "terraform force-unlock 7f".to_owned()));
}

#[test]
fn an_earlier_taint_stays_until_the_resource_is_replaced() {
    let planned = Kind::Planned { address: "a.web".into(), action: Action::Replace, reason: Some("tainted".into()) };
    let run = Timed::with_slots(10).at(0, planned).act("a.other", Action::Create, 1, 2, false);
    assert!(run.clone().end(1).resources["a.web"].tainted);
    assert!(!run.act("a.web", Action::Delete, 1, 2, true).create("a.web", 2, 3).end(1).resources["a.web"].tainted);
}
