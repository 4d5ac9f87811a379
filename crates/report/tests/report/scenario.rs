//! A run in which one host is provisioned, others are blocked by one firewall, and a record waits for them.

use applywatch_model::{
    Action, Arg, Attempt, AttemptStep, By, Code, Diagnostic, Event, Fault, Finding, Hop, Kind, Millis, Operation,
    Origin, Outcome, OutputValue, Protocol, Provenance, Run, RunInfo, Severity, Source, Stage, Target, Verdict,
};

/// 2027-01-02T12:00:00Z.
const NOON: Millis = 1_798_891_200_000;

pub const CAUSE: &str = "aws_security_group.web admits 80 and 443, not 22.";

fn source(line: u32, text: &str) -> Source {
    Source { file: "main.tf".into(), line, text: Some(text.into()) }
}

pub fn target(host: &str) -> Target {
    let value = Provenance {
        arg: Arg::Host,
        value: Some(host.into()),
        unknown: None,
        origin: Origin::State,
        expression: Some("self.public_ip".into()),
        source: Some(source(42, "host = self.public_ip")),
        file: None,
    };
    Target {
        protocol: Protocol::Ssh,
        host: Some(host.into()),
        one_of: Vec::new(),
        port: 22,
        user: Some("ubuntu".into()),
        bastion: None,
        proxy: None,
        timeout: Some(60_000),
        values: vec![value],
        source: Some(source(41, "connection {")),
    }
}

/// `mark` is added to every text that comes from outside.
pub struct Scenario<'a> {
    pub blocked: usize,
    pub mark: &'a str,
}

type Timed = Vec<(Millis, Kind)>;

impl Scenario<'_> {
    fn text(&self, text: &str) -> String {
        format!("{text}{}", self.mark)
    }

    fn attempt(&self, address: &str, host: &str, at: Millis, by: By, open: bool) -> (Millis, Kind) {
        let silent = Outcome::Failed {
            hop: Hop::Target,
            stage: Stage::Port,
            fault: Fault::Silent,
            message: self.text("no answer"),
        };
        let step = AttemptStep { hop: Hop::Target, stage: Stage::Address, at: NOON + at, detail: host.into() };
        let (started_at, ended_at, outcome) =
            (NOON + at - 2000, NOON + at, if open { Outcome::Connected } else { silent });
        let attempt = Attempt { by, started_at, ended_at, host: host.into(), port: 22, steps: vec![step], outcome };
        (at, Kind::Attempt { address: address.into(), attempt: Box::new(attempt) })
    }

    fn create(&self, address: &str, host: &str) -> Timed {
        vec![
            (2000, Kind::Started { address: address.into(), action: Action::Create }),
            (
                14_000,
                Kind::ProvisionerStarted { address: address.into(), provisioner: self.text("remote-exec").into() },
            ),
            (14_000, Kind::Target { address: address.into(), provisioner: 0, target: Box::new(target(host)) }),
            self.attempt(address, host, 20_000, By::Probe, false),
        ]
    }

    fn blocked_host(&self, number: usize) -> Timed {
        let (address, host) =
            (self.text(&format!("aws_instance.web[{number}]")), self.text(&format!("203.0.113.{number}")));
        let finding = |finding: Finding| Kind::Finding {
            address: Some(address.clone()),
            finding: Box::new(Finding { hop: Some(Hop::Target), ..finding }),
        };
        let mut cause = Finding::new(
            Code::FirewallBlocks,
            Verdict::Certain,
            self.text(CAUSE),
            self.text("Admit port 22 from this machine."),
        );
        cause.evidence.push(self.text("It is the only group attached, and its rules admit tcp/80 and tcp/443."));
        cause.fix.snippet = Some(self.text("ingress {\n  from_port = 22\n  to_port   = 22\n}"));
        cause.source = Some(source(31, &self.text("resource \"aws_security_group\" \"web\" {")));
        let symptom =
            Finding::new(Code::PortSilent, Verdict::Transient, format!("{host}:22 does not answer."), "Wait.");
        let error = Diagnostic {
            values: Vec::new(),
            excerpt: None,
            severity: Severity::Error,
            summary: self.text("remote-exec provisioner error"),
            detail: format!("timeout - last error: dial tcp {host}:22: i/o timeout"),
            address: Some(address.clone()),
            source: Some(source(47, "provisioner \"remote-exec\" {")),
        };
        let mut events = self.create(&address, &host);
        events.extend([
            (14_000, finding(cause)),
            (20_000, finding(symptom)),
            self.attempt(&address, &host, 30_000, By::Reprobe, false),
            (74_000, Kind::ProvisionerFinished { address: address.clone(), ok: false }),
            (74_000, Kind::Finished { address: address.clone(), ok: false, id: None }),
            (74_000, Kind::Diagnostic(Box::new(error))),
        ]);
        events
    }

    /// The run as it stands this long after its start.
    pub fn until(&self, time: Millis) -> Run {
        let (project, command) = (self.text("prod-eu"), vec!["terraform".into(), self.text("apply")]);
        let info = RunInfo { project, operation: Operation::Apply, command, ..RunInfo::default() };
        let (vpc, db, record) = ("aws_vpc.main", "aws_instance.db", "aws_route53_record.www");
        let mut events = vec![
            (0, Kind::Began(Box::new(info))),
            (0, Kind::Version { tool: "terraform".into(), version: self.text("1.9.8") }),
            (0, Kind::Notice { text: self.text("The module network is not installed.") }),
            (0, Kind::Dependencies(vec![(record.into(), vec!["aws_instance.web".into()])])),
            (0, Kind::Planned { address: record.into(), action: Action::Create, reason: None }),
            (0, Kind::Started { address: vpc.into(), action: Action::Create }),
            (2000, Kind::Finished { address: vpc.into(), ok: true, id: None }),
        ];
        events.extend(self.create(db, "203.0.113.200"));
        events.extend([
            self.attempt(db, "203.0.113.200", 26_000, By::Terraform, true),
            (45_000, Kind::ProvisionerFinished { address: db.into(), ok: true }),
            (45_000, Kind::Finished { address: db.into(), ok: true, id: Some("i-0abc".into()) }),
        ]);
        events.extend((0..self.blocked).flat_map(|number| self.blocked_host(number)));
        events.push((
            75_000,
            Kind::Outputs(vec![OutputValue { name: "vpc".into(), value: Some(self.text("\"vpc-1\"")) }]),
        ));
        events.push((75_000, Kind::Ended { exit_code: Some(1) }));
        events.retain(|(at, _)| *at <= time);
        Run::fold(&events.into_iter().map(|(at, kind)| Event { at: NOON + at, kind }).collect::<Vec<_>>())
    }
}

pub fn finished(blocked: usize) -> Run {
    Scenario { blocked, mark: "" }.until(Millis::MAX)
}
