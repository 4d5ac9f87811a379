//! Hosts that are only slow, and waits that the user cuts short, raise no alarm.

use applywatch_tests::{APPLY, Launch, Port, Report, Signal, provisioned, sealed};

const WEB: &str = "terraform_data.web";

fn assert_calm(report: &Report) {
    assert!(report.findings().iter().all(|finding| finding["verdict"] == "transient"), "{report}");
}

#[test]
fn a_host_that_boots_is_never_more_than_transient() {
    sealed(|lab| {
        let web = lab.host("web");
        web.set_port(22, Port::Drop);
        let project = lab.project("site", &provisioned("web", &web.ip, &[]));
        let apply = project.applywatch(APPLY).start();
        let seen = |code| assert_calm(&project.await_report(code, |report| report.finding(WEB, code).is_some()));

        seen("port_silent");
        web.set_port(22, Port::Open);
        seen("port_refused");
        web.sshd().authorized("").start();
        seen("auth_rejected");
        web.authorize(22, &lab.key.public());
        apply.wait().success();

        let report = project.report();
        assert_calm(&report);
        assert!(report.findings().iter().all(|finding| !finding["resolved_at"].is_null()), "{report}");
    });
}

#[test]
fn an_interrupt_does_not_make_a_symptom_certain() {
    sealed(|lab| {
        let project = lab.project("site", &provisioned("web", &lab.host("web").ip, &[]));
        let apply = project.applywatch(APPLY).start();
        project.await_report("the refusal", |report| report.finding(WEB, "port_refused").is_some());
        apply.signal(Signal::SIGINT);
        apply.wait().code(1);
        let report = project.report();
        assert_eq!(report.codes(WEB), ["port_refused"]);
        assert_calm(&report);
    });
}
