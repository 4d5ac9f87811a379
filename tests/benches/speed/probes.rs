//! The probes that a user asks for, and the stall that only Terraform's sockets show.

use std::time::{Duration, Instant};

use applywatch_tests::{APPLY, Lab, Launch, Port, provisioned, stalling_provider, wait_until};

use crate::measure::{between, instant, ms, typical};
use crate::table::Table;

pub fn rows(lab: &Lab, table: &mut Table) {
    let web = lab.host("web");
    let _sshd = web.sshd().start();
    let (project, key) = (lab.project("probe", ""), lab.key.path.display().to_string());
    let target = format!("root@{}", web.ip);
    let mut ssh = project.command("ssh");
    ssh.args([
        "-F/dev/null",
        "-oStrictHostKeyChecking=no",
        "-oUserKnownHostsFile=/dev/null",
        "-i",
        &key,
        &target,
        "true",
    ]);
    let baseline = typical(11, &mut ssh);
    let took = typical(11, &mut project.applywatch(&["probe", &target, "--identity", &key]));
    let beside = format!("`ssh HOST true`: {}", ms(baseline));
    table.row("`probe`, to the login", ms(took), beside, "no slower than ssh", took <= baseline);

    let times = [200, 2000].map(|resources| {
        let others = format!("resource \"terraform_data\" \"item\" {{\n  count = {resources}\n}}\n");
        let project = lab.project(&format!("site-{resources}"), &(provisioned("web", &web.ip, &[]) + &others));
        project.applywatch(APPLY).run().success();
        typical(7, &mut project.applywatch(&["reprobe", "last", "terraform_data.web"]))
    });
    table.growth("`reprobe`, in a run and a state of 2,000 resources", times);

    web.set_port(22, Port::Drop);
    let waiting = project.applywatch(&["probe", &web.ip, "--wait", "1m"]).start();
    waiting.await_output("no answer");
    web.set_port(22, Port::Open);
    let opened = Instant::now();
    waiting.wait().success();
    let lag = opened.elapsed();
    let what = "`probe --wait` returns, after a silent port opens";
    table.row(what, ms(lag), "", "under 1.5 s", lag < Duration::from_millis(1500));

    stall(lab, table);
}

fn stall(lab: &Lab, table: &mut Table) {
    let endpoint = lab.host("endpoint");
    endpoint.set_port(8080, Port::Drop);
    let project = lab.project("stalled", &stalling_provider(&endpoint.ip));
    project.init();
    let _plan = project.applywatch(&["plan"]).start();
    wait_until("the provider's first dial", || lab.sh("ss -Htn state syn-sent").contains(":8080"));
    let dialled = jiff::Timestamp::now();
    let report = project.await_report("the stall", |report| report.run_finding("provider_stalled").is_some());
    let told = instant(&report.run_finding("provider_stalled").expect("the finding")["at"]);
    let took = between(dialled, told);
    let measured =
        format!("{}; {} from the start of `plan`", ms(took), ms(between(instant(&report["started_at"]), told)));
    let what = "`provider_stalled`, from the AWS provider's first dial";
    table.row(what, measured, "Terraform says nothing", "under 12 s", took < Duration::from_secs(12));
}
