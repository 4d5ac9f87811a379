//! The table of scenarios: for each code, faults that make Terraform fail and near misses that do not.
//! A group is one apply. It asserts nothing itself, so that tests and benchmarks can both use it.

mod agent;
mod commands;
mod configuration;
mod handshake;
mod hops;
mod login;
mod reach;
mod winrm;
mod winrm_service;

use std::collections::BTreeMap;

use applywatch_model::{Code, Hop, Verdict};
use applywatch_tests::{Host, Lab, Project, connection};

/// Long enough, on a loaded machine, for the probes that take turns at a shared host.
const FAULT_TIMEOUT: &str = "\"12s\"";
pub const APPLY_ALL: &[&str] = &["apply", "-auto-approve", "-json", "-parallelism=100"];

#[derive(Clone, Copy)]
pub struct Group {
    /// The codes for which it has both a fault and a near miss.
    pub codes: &'static [Code],
    build: fn(&mut Table),
}

pub const AGENT: Group = agent::CROWDED;
pub const COMMANDS: Group = commands::GROUP;
pub const CONFIGURATION: Group = configuration::GROUP;
pub const DEAD_AGENT: Group = agent::DEAD;
pub const HANDSHAKE: Group = handshake::GROUP;
pub const HOPS: Group = hops::GROUP;
pub const LOGIN: Group = login::GROUP;
pub const REACH: Group = reach::GROUP;
pub const WINRM: Group = winrm::GROUP;
pub const GROUPS: [Group; 9] = [AGENT, COMMANDS, CONFIGURATION, DEAD_AGENT, HANDSHAKE, HOPS, LOGIN, REACH, WINRM];

impl Group {
    /// Starts the group's servers and writes its project.
    pub fn set_up(self, lab: &Lab) -> Table<'_> {
        let (host, project) = (lab.host("host"), lab.project("site", ""));
        host.sshd().start();
        let mut table = Table { lab, host, project, env: BTreeMap::new(), scenarios: Vec::new(), last_port: 2200 };
        table.set_env("HOME", &lab.path("home").display().to_string());
        (self.build)(&mut table);
        table.project.write("main.tf", table.scenarios.iter().map(Scenario::resource).collect::<String>());
        table
    }
}

pub struct Table<'a> {
    pub lab: &'a Lab,
    /// Has a plain `sshd` on port 22, and the scenarios' own servers on others.
    pub host: Host,
    pub project: Project,
    /// What the project's environment holds that bears on connections.
    pub env: BTreeMap<String, String>,
    pub scenarios: Vec<Scenario>,
    last_port: u16,
}

impl Table<'_> {
    fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
        self.project = self.project.clone().env(name, value);
    }

    /// A port of the host that nothing else uses.
    fn port(&mut self) -> u16 {
        self.last_port += 1;
        self.last_port
    }

    /// Starts an `sshd` with these options on a port of its own.
    fn sshd(&mut self, options: &[&str]) -> u16 {
        self.custom_sshd(|sshd| options.iter().fold(sshd, |sshd, option| sshd.option(option)))
    }

    fn custom_sshd(&mut self, adjust: impl FnOnce(applywatch_tests::Sshd) -> applywatch_tests::Sshd) -> u16 {
        let port = self.port();
        adjust(self.host.sshd().port(port)).start();
        port
    }

    /// Terraform fails, and applywatch names this cause with these words in its finding.
    fn fault(&mut self, name: &str, code: Code, says: &str) -> &mut Scenario {
        let scenario = self.near_miss(name, code);
        scenario.cause = Some(Cause { says: says.to_owned(), hop: None, verdict: Verdict::Certain, in_log: true });
        scenario.set("timeout", FAULT_TIMEOUT)
    }

    /// Terraform succeeds, and applywatch raises no warning.
    fn near_miss(&mut self, name: &str, code: Code) -> &mut Scenario {
        let mut scenario = Scenario {
            name: name.to_owned(),
            code,
            cause: None,
            arguments: BTreeMap::new(),
            attributes: String::new(),
            provisioner: String::new(),
        };
        scenario.text("host", &self.host.ip).set("timeout", "\"1m\"").run("true");
        self.scenarios.push(scenario);
        self.scenarios.last_mut().expect("just pushed")
    }
}

pub struct Cause {
    pub says: String,
    pub hop: Option<Hop>,
    pub verdict: Verdict,
    /// Terraform's output alone shows it.
    pub in_log: bool,
}

/// One resource with one provisioner.
pub struct Scenario {
    pub name: String,
    pub code: Code,
    /// Absent for a near miss.
    pub cause: Option<Cause>,
    arguments: BTreeMap<&'static str, String>,
    attributes: String,
    provisioner: String,
}

impl Scenario {
    pub fn address(&self) -> String {
        format!("terraform_data.{}", self.name)
    }

    fn resource(&self) -> String {
        let arguments: Vec<_> = self.arguments.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let Self { name, attributes, provisioner, .. } = self;
        let connection = connection("", &arguments);
        format!("resource \"terraform_data\" \"{name}\" {{\n  {attributes}\n  {connection}\n  {provisioner}\n}}\n")
    }

    /// Sets a connection argument to an expression.
    fn set(&mut self, argument: &'static str, expression: impl std::fmt::Display) -> &mut Self {
        self.arguments.insert(argument, expression.to_string());
        self
    }

    fn text(&mut self, argument: &'static str, text: &str) -> &mut Self {
        self.set(argument, format!("{text:?}"))
    }

    fn port(&mut self, port: u16) -> &mut Self {
        self.set("port", port)
    }

    fn keyless(&mut self) -> &mut Self {
        self.set("private_key", "null")
    }

    fn provision(&mut self, kind: &str, body: &str) -> &mut Self {
        self.provisioner = format!("provisioner \"{kind}\" {{\n    {body}\n  }}");
        self
    }

    fn run(&mut self, script: &str) -> &mut Self {
        self.provision("remote-exec", &format!("inline = [{script:?}]"))
    }

    fn expected(&mut self) -> &mut Cause {
        self.cause.as_mut().expect("a fault, not a near miss")
    }

    fn at(&mut self, hop: Hop) -> &mut Self {
        self.expected().hop = Some(hop);
        self
    }

    fn likely(&mut self) -> &mut Self {
        self.expected().verdict = Verdict::Likely;
        self
    }

    /// Only the configuration or a probe shows the cause.
    fn live_only(&mut self) -> &mut Self {
        self.expected().in_log = false;
        self
    }
}

/// Signs a key's public half, and returns the certificate's path.
fn certify(lab: &Lab, authority: &applywatch_tests::Key, key: &applywatch_tests::Key, flags: &str) -> String {
    let (authority, key) = (authority.path.display(), key.path.display());
    lab.sh(&format!("ssh-keygen -q -s {authority} -I lab {flags} {key}.pub"));
    format!("{key}-cert.pub")
}
