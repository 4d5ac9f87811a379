//! A real OpenSSH server on a lab host.

use std::fs;
use std::path::PathBuf;

use crate::{Host, Job, Key, Launch, Tool, key, lab};

/// By default: Debian's OpenSSH on port 22 of every address, with one Ed25519 host key, accepting the lab's key
/// and password for every user.
#[must_use = "call start"]
pub struct Sshd<'a> {
    host: &'a Host,
    program: PathBuf,
    port: u16,
    options: Vec<String>,
    host_keys: Vec<PathBuf>,
    authorized: String,
}

/// Each applies unless the scenario sets its keyword.
const DEFAULTS: [&str; 5] =
    ["StrictModes no", "PidFile none", "PermitRootLogin yes", "MaxStartups 100", "LogLevel VERBOSE"];

impl<'a> Sshd<'a> {
    pub(crate) fn on(host: &'a Host) -> Self {
        let (program, authorized) = ("/usr/sbin/sshd".into(), host.authorized.public());
        Self { host, program, port: 22, options: Vec::new(), host_keys: Vec::new(), authorized }
    }

    pub fn port(mut self, port: u16) -> Self {
        self.port = port;
        self
    }

    /// Adds an `sshd_config` line, such as `AllowTcpForwarding no`.
    pub fn option(mut self, line: &str) -> Self {
        self.options.push(line.to_owned());
        self
    }

    /// Adds a host key. With none given, the server uses [`Host::host_key`].
    pub fn host_key(mut self, key: &Key) -> Self {
        self.host_keys.push(key.path.clone());
        self
    }

    /// Uses these `authorized_keys` lines instead of the lab's key.
    pub fn authorized(mut self, lines: &str) -> Self {
        lines.clone_into(&mut self.authorized);
        self
    }

    pub fn openssh_10(mut self) -> Self {
        self.program = Tool::Sshd10.path();
        self
    }

    /// Returns once the server listens. The job's stderr is its log. It runs until it is stopped or the test ends.
    pub fn start(mut self) -> Job {
        self.host.authorize(self.port, &self.authorized);
        if self.host_keys.is_empty() {
            self.host_keys.push(self.host.host_key().path);
        }
        for default in DEFAULTS {
            if !self.options.iter().any(|option| option.split(' ').next() == default.split(' ').next()) {
                self.options.push(default.to_owned());
            }
        }
        self.options.push(format!("AuthorizedKeysFile {}", self.host.authorized_keys(self.port).display()));
        let mut command = self.host.command(&self.program);
        command.args(["-D", "-e", "-f", "/dev/null", "-p", &self.port.to_string()]);
        command.args(self.options.iter().map(|option| format!("-o{option}")));
        command.args(self.host_keys.iter().map(|key| format!("-h{}", key.display())));
        let job = command.start();
        job.await_output("Server listening on");
        job
    }
}

impl Host {
    /// The Ed25519 key that this host's servers present by default.
    pub fn host_key(&self) -> Key {
        let name = format!("host-{}", self.name);
        let path = key::path(&name);
        if path.exists() { Key { path } } else { Key::generate(&name, &["-t", "ed25519"]) }
    }

    /// Replaces the `authorized_keys` of the server on `port` while it runs, as cloud-init does late in a boot.
    pub fn authorize(&self, port: u16, lines: &str) {
        fs::write(self.authorized_keys(port), format!("{lines}\n")).expect("write authorized_keys");
    }

    fn authorized_keys(&self, port: u16) -> PathBuf {
        lab::path(&format!("hosts/{}/authorized_keys.{port}", self.name))
    }
}
