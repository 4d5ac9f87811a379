//! Two runs side by side.

use applywatch_model::{ResourceStatus, Run};
use applywatch_report::{ChangeKind, compare};

use crate::scenario::{CAUSE, finished};

fn kinds(a: &Run, b: &Run) -> Vec<(String, ChangeKind)> {
    compare(a, b).changes.into_iter().map(|change| (change.address.replace("aws_instance.", ""), change.kind)).collect()
}

#[test]
fn failures_come_first_then_times_then_membership() {
    let (a, mut b) = (finished(2), finished(2));
    b.resources["aws_instance.web[1]"].status = ResourceStatus::Succeeded;
    b.resources["aws_instance.db"].cycles[0].started_at -= 20_000;
    b.resources["aws_vpc.main"].cycles[0].started_at -= 900;
    b.resources.shift_remove("aws_route53_record.www");
    let expected = |web, db, record| {
        let kinds =
            [("web[1]", web), ("web[0]", ChangeKind::StillFailing), ("db", db), ("aws_route53_record.www", record)];
        kinds.map(|(address, kind)| (address.to_owned(), kind))
    };
    assert_eq!(kinds(&a, &b), expected(ChangeKind::Fixed, ChangeKind::Slower, ChangeKind::Removed));
    assert_eq!(kinds(&b, &a), expected(ChangeKind::Broke, ChangeKind::Faster, ChangeKind::Added));
    let comparison = compare(&a, &b);
    assert_eq!(comparison.unchanged, 1);
    assert_eq!(comparison.changes[0].a.as_ref().unwrap().cause.as_deref(), Some(CAUSE));
}

#[test]
fn an_estimated_time_to_port_is_left_out() {
    let (a, mut b) = (finished(0), finished(0));
    b.resources["aws_instance.db"].status = ResourceStatus::Failed;
    b.times_estimated = true;
    let change = compare(&a, &b).changes.remove(0);
    assert_eq!([change.a, change.b].map(|side| side.unwrap().time_to_port), [Some(12_000), None]);
}

#[test]
fn a_resource_that_was_skipped_is_neither_still_failing_nor_alike() {
    let (a, mut b) = (finished(1), finished(1));
    for address in ["aws_instance.web[0]", "aws_instance.db"] {
        b.resources[address].status = ResourceStatus::Skipped;
    }
    assert_eq!(kinds(&a, &b).into_iter().map(|(_, kind)| kind).collect::<Vec<_>>(), [ChangeKind::Unfinished; 2]);
}
