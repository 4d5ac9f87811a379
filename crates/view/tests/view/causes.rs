//! Which findings are one cause, and which are left out for another.

use applywatch_model::{Action, Code, Event, Finding, Hop, Kind, Provider, Run, Verdict};
use applywatch_view::causes;

fn run_with(findings: impl IntoIterator<Item = (Option<String>, Finding)>) -> Run {
    let mut run = Run::default();
    for (address, finding) in findings {
        if let Some(address) = address.clone() {
            run.apply(&Event { at: 1, kind: Kind::Started { address, action: Action::Create } });
        }
        run.apply(&Event { at: 1, kind: Kind::Finding { address, finding: Box::new(finding) } });
    }
    run
}

/// The scripts of `web` and `db` end with one status, after printing these lines.
fn failed(printed: [&str; 2]) -> Run {
    run_with(["web", "db"].into_iter().zip(printed).map(|(key, lines)| {
        let finding = Finding::new(Code::ScriptFailed, Verdict::Certain, "It ended with status 1.", "");
        (
            Some(format!("a.host[\"{key}\"]")),
            Finding { evidence: lines.lines().map(str::to_owned).collect(), ..finding },
        )
    }))
}

#[test]
fn one_failure_on_two_hosts_is_one_cause() {
    let pairs = [
        ["web: disk full", "db: disk full"],
        ["cannot reach db", "cannot reach db"],
        ["ERROR on ip-10-0-1-7 (10.0.1.7)", "ERROR on ip-10-0-12-201 (10.0.12.201)"],
        ["error: fd00::1a is not in the cluster", "error: fd00::2:b7 is not in the cluster"],
        ["2027-01-04T10:00:01Z [812] failed after 3.2s", "2027-01-04T10:01:44Z [90211] failed after 41s"],
        ["i-0a1b2c3d4e5f is not registered", "i-0ffee9912abc is not registered"],
        ["cannot open /tmp/tmp.XyzAbc", "cannot open /tmp/tmp.QrsTuv"],
        ["/tmp/terraform_1234.sh: 3: exit: bad", "/tmp/terraform_99887766.sh: 3: exit: bad"],
        ["sudo: unable to resolve host zeus", "sudo: unable to resolve host hera"],
        ["fatal: [zeus]: FAILED! => no", "fatal: [hera]: FAILED! => no"],
        ["disk full", "disk full\nIt had printed nothing new for 12s."],
        ["", ""],
    ];
    for pair in pairs {
        let found = causes(&failed(pair));
        assert_eq!(found.iter().map(|it| it.addresses.len()).collect::<Vec<_>>(), [2], "{pair:?}");
    }
}

#[test]
fn two_failures_with_one_status_are_two_causes() {
    let pairs = [
        ["web: disk full", "db: licence expired"],
        ["The requested URL returned error: 404", "The requested URL returned error: 503"],
        ["E: Unable to locate package nginx", "E: Unable to locate package python3"],
        ["error: a.conf is missing\nmake: *** Error 1", "error: no space left\nmake: *** Error 1"],
        ["磁盘已满", "权限不足"],
        ["disk full", ""],
    ];
    for pair in pairs {
        let found = causes(&failed(pair));
        assert!(found.len() == 2 && found[0].quote != found[1].quote, "{pair:?}: {found:?}");
    }
}

#[test]
fn a_stall_is_left_out_only_for_a_finding_about_the_same_wait() {
    let shown = |waiting_on: &str, address: &str, other: Finding| {
        let stall = Finding::new(Code::ProviderStalled, Verdict::Likely, format!("It is waiting on {waiting_on}."), "");
        let stall = Finding { provider: Some(Provider { name: "aws".into(), process: 7 }), ..stall };
        let run = run_with([(None, stall), (Some(address.to_owned()), other)]);
        causes(&run).iter().any(|it| it.finding.code == Code::ProviderStalled)
    };
    let unreached = |code| Finding {
        hop: Some(Hop::Provider),
        ..Finding::new(code, Verdict::Likely, "It cannot reach api.test:443: no.", "")
    };
    let refused = || Finding::new(Code::ApiRefusing, Verdict::Likely, "CreateVpc gets no reply from the API.", "");
    assert!(!shown("192.0.2.1:443", "aws_vpc.main", unreached(Code::PortSilent)));
    assert!(!shown("192.0.2.1:443", "aws_vpc.main", unreached(Code::TlsFailed)));
    assert!(!shown("192.0.2.1:443", "aws_vpc.main", refused()));
    assert!(shown("192.0.2.1:8080", "aws_vpc.main", unreached(Code::PortSilent)));
    assert!(shown("192.0.2.1:443", "google_project.main", unreached(Code::PortSilent)));
    assert!(shown("the instance-metadata address", "aws_vpc.main", refused()));
}
