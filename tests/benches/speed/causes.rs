//! How soon the cause is named.

use std::time::Duration;

use applywatch_tests::{APPLY, Key, Lab, Launch, Port, Project, Report, Signal, provisioned, reenter};
use jiff::Timestamp;

use crate::measure::{between, instant, median, ms};
use crate::scenarios::{APPLY_ALL, GROUPS};
use crate::table::Table;

/// With a group's number, makes this program time that group alone.
pub const ONE_GROUP: &str = "--scenario-group=";

/// Each of these says that something has stayed silent for 2 s or more, so it cannot be known sooner.
const DEFINED_BY_A_WAIT: [&str; 3] = ["port_silent", "handshake_stalled", "other_address_answers"];

/// How a fault is met. Many unlike faults behind one bastion or proxy are the hardest to tell apart.
const SETTINGS: [&str; 2] = ["many to an apply", "each in its own apply"];

/// Stands for a finding that was not made, which misses every target.
const NEVER: Duration = Duration::from_hours(1);

fn milestone(report: &Report, address: &str, kind: &str) -> Timestamp {
    let timeline = report.resource(address)["timeline"].as_array().expect("a timeline");
    instant(&timeline.iter().find(|milestone| milestone["kind"] == kind).expect("the milestone")["at"])
}

/// From the provisioner's start.
fn time_to(report: &Report, address: &str, code: &str) -> Duration {
    let findings = report.resource(address)["findings"].as_array().expect("findings");
    let first =
        findings.iter().find(|finding| finding["code"] == code).unwrap_or_else(|| panic!("no {code} for {address}"));
    between(milestone(report, address, "created"), instant(&first["at"]))
}

/// Times each fault of a group twice: in one apply of them all, and in an apply of its own. Prints its code, the
/// milliseconds to its finding in each, those to Terraform's own error, and its resource.
pub fn time_group(lab: &Lab, number: usize) {
    let group = GROUPS[number].set_up(lab);
    let project = &group.project;
    project.applywatch(APPLY_ALL).run();
    let report = project.report();
    for scenario in group.scenarios.iter().filter(|scenario| scenario.cause.is_some()) {
        let (address, code) = (scenario.address(), scenario.code.to_string());
        let plain = between(milestone(&report, &address, "created"), instant(&report["ended_at"]));
        let times = [time_to(&report, &address, &code), time_alone(project, &address, &code).unwrap_or(NEVER), plain];
        println!("{code} {} {address}", times.map(|it| it.as_millis().to_string()).join(" "));
    }
}

/// Nothing if the apply ends without the finding.
fn time_alone(project: &Project, address: &str, code: &str) -> Option<Duration> {
    let _ = std::fs::remove_file(project.dir.join("terraform.tfstate"));
    let mut apply = project.applywatch(APPLY_ALL).arg(format!("-target={address}")).start();
    let report = project.await_report("the finding", |report| {
        report.addresses() == [address]
            && report.reached(address, "created")
            && (report.finding(address, code).is_some() || report["ended_at"].is_string())
    });
    if apply.is_running() {
        apply.signal(Signal::SIGINT);
    }
    apply.wait();
    report.finding(address, code).map(|_| time_to(&report, address, code))
}

/// One fault scenario.
struct Timed {
    code: String,
    /// In each of [`SETTINGS`].
    to_finding: [Duration; 2],
    to_terraforms_error: Duration,
}

fn time_scenarios() -> Vec<Timed> {
    let of_group = |number| {
        let printed = reenter().arg(format!("{ONE_GROUP}{number}")).output().expect("time a group");
        assert!(printed.status.success(), "{}", String::from_utf8_lossy(&printed.stderr));
        let time = |word: &str| Duration::from_millis(word.parse().expect("milliseconds"));
        let read = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            let to_finding = [time(words[1]), time(words[2])];
            Timed { code: words[0].to_owned(), to_finding, to_terraforms_error: time(words[3]) }
        };
        String::from_utf8_lossy(&printed.stdout).lines().map(read).collect::<Vec<_>>()
    };
    (0..GROUPS.len()).flat_map(of_group).collect()
}

pub fn rows(lab: &Lab, table: &mut Table) {
    let mut times = time_scenarios();
    let typical = median(times.iter().map(|it| it.to_finding[0]));
    let plain = median(times.iter().map(|it| it.to_terraforms_error));
    table.row(
        format!("Time to the right cause, over {} fault scenarios", times.len()),
        format!("median {}", ms(typical)),
        format!("Terraform's error: median {}, with the timeout cut from 300 s", ms(plain)),
        "median under 0.25 s",
        typical < Duration::from_millis(250),
    );
    times.sort_by(|a, b| a.code.cmp(&b.code));
    for alike in times.chunk_by(|a, b| a.code == b.code) {
        let shown = |time| if time == NEVER { "never".to_owned() } else { ms(time) };
        let each = |setting: usize| alike.iter().map(|it| shown(it.to_finding[setting])).collect::<Vec<_>>().join(", ");
        let alone = format!("{}: {}", SETTINGS[1], each(1));
        table.row(format!("`{}`, in each scenario", alike[0].code), each(0), alone, "", true);
    }
    times.retain(|it| !DEFINED_BY_A_WAIT.contains(&it.code.as_str()));
    for (index, setting) in SETTINGS.iter().enumerate() {
        let [in_1, in_3] = [1, 3].map(|limit| times.iter().filter(|it| it.to_finding[index].as_secs() < limit).count());
        table.row(
            format!("The {} faults that are not defined by a longer wait, {setting}", times.len()),
            format!("{in_1} within 1 s, {in_3} within 3 s"),
            "",
            "90% within 1 s, 99% within 3 s",
            100 * in_1 >= 90 * times.len() && 100 * in_3 >= 99 * times.len(),
        );
    }
    common_faults(lab, table);
}

/// The three commonest faults through each way of watching, beside Terraform's own warnings.
fn common_faults(lab: &Lab, table: &mut Table) {
    let stranger = Key::generate("stranger", &["-t", "ed25519"]).public();
    let faults = [
        ("refusing", "port_refused", "connection refused", 1),
        ("locked", "auth_rejected", "unable to authenticate", 1),
        ("silent", "port_silent", "i/o timeout", 3),
    ];
    let site = |name: &str| {
        let hosts = faults.map(|(fault, ..)| lab.host(&format!("{name}-{}", &fault[..3])));
        hosts[1].sshd().authorized(&stranger).start();
        hosts[2].sshd().start();
        hosts[2].set_port(22, Port::Drop);
        let main: String = faults
            .iter()
            .zip(&hosts)
            .map(|((fault, ..), host)| provisioned(fault, &host.ip, &[("timeout", "\"17s\"")]))
            .collect();
        (lab.project(name, &main), hosts)
    };
    let log = site("plain").0.env("TF_LOG", "warn").terraform(APPLY).run().stderr;
    let warned = |error: &str| -> Timestamp {
        let line =
            log.lines().find(|line| line.contains("retryable error") && line.contains(error)).expect("a warning");
        line.split(' ').next().expect("a word").parse().expect("a time")
    };
    for (name, line) in [
        ("apply", "applywatch apply -auto-approve"),
        ("watch", "terraform apply -json -auto-approve | applywatch watch -"),
    ] {
        let (project, hosts) = site(name);
        let job = project.shell(line).start();
        project
            .await_report("the silent port", |report| report.finding("terraform_data.silent", "port_silent").is_some());
        std::thread::sleep(Duration::from_millis(1100));
        hosts[2].set_port(22, Port::Open);
        let opened = Timestamp::now();
        job.wait();
        let report = project.report();
        for (fault, code, error, limit) in faults {
            let took = time_to(&report, &format!("terraform_data.{fault}"), code);
            let baseline =
                format!("`TF_LOG=warn`: {}, and no resource named", ms(between(warned(faults[0].2), warned(error))));
            table.row(
                format!("`{code}`, under `{name}`"),
                ms(took),
                baseline,
                &format!("under {limit} s"),
                took < Duration::from_secs(limit),
            );
        }
        let lag = between(opened, milestone(&report, "terraform_data.silent", "port_open"));
        table.row(
            format!("`port_open` after a silent port opens, under `{name}`"),
            ms(lag),
            "",
            "under 1.5 s",
            lag < Duration::from_millis(1500),
        );
    }
}
