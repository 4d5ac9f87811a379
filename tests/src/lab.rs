//! The machine that Terraform runs on: its private files, users, bridge and resolver.

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::{Host, Job, Key, Launch, Project};

/// On a tmpfs that only this test sees, and short enough for Unix socket paths.
const ROOT: &str = "/run/lab";
pub(crate) const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// Accounts on every host. Each accepts [`Lab::key`] and [`Lab::password`].
pub const USERS: [&str; 4] = ["root", "ubuntu", "deploy", "admin"];

const SET_UP: &str = "
    mount -t tmpfs -o mode=755 lab /run
    mount -t sysfs lab /sys
    mkdir -p /run/sshd /var/empty /run/lab/etc /run/lab/jobs /run/lab/keys /run/lab/home
    mkdir -m 1777 /run/lab/tmp
    ip -batch - <<END
link set lo up
link add lab0 address 02:00:00:00:00:01 type bridge mcast_snooping 0
link set lab0 addrgenmode none
address add 198.18.0.1/24 dev lab0
address add 203.0.113.1/24 dev lab0
address add 2001:db8::1/64 dev lab0 nodad
address add fe80::1/64 dev lab0 nodad
link set lab0 up
route add default dev lab0
END
";

/// The sealed network, seen from the machine that runs Terraform.
///
/// That machine is 198.18.0.1, 203.0.113.1 and `2001:db8::1` on the bridge `lab0`. Its default IPv4 route
/// also leads onto the bridge, and it has no default IPv6 route.
pub struct Lab {
    /// The key that every `sshd` accepts unless told otherwise.
    pub key: Key,
    /// The password of all [`USERS`].
    pub password: String,
    next_host: AtomicU8,
}

impl Lab {
    pub(crate) fn build() -> Self {
        let set_up = command("sh").args(["-ec", SET_UP]).current_dir("/").output().expect("start sh");
        assert!(set_up.status.success(), "cannot build the lab: {}", String::from_utf8_lossy(&set_up.stderr));
        let password = sh("openssl rand -hex 12").trim().to_owned();
        install_accounts(&password);
        replace_in_etc("resolv.conf", "nameserver 198.18.0.1\noptions timeout:1 attempts:1\n");
        replace_in_etc("hosts", &format!("127.0.0.1 localhost {}\n::1 localhost\n", sh("uname -n").trim()));
        replace_in_etc("nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n");
        Self { key: Key::generate("lab", &["-t", "ed25519"]), password, next_host: AtomicU8::new(10) }
    }

    /// A path in the test's own scratch folder. `home` is the `HOME` of every command, and `tmp` its `TMPDIR`.
    pub fn path(&self, name: &str) -> PathBuf {
        path(name)
    }

    /// A new host with nothing listening. Hosts are numbered from 10: 198.18.0.10, 198.18.0.11 and so on.
    pub fn host(&self, name: &str) -> Host {
        Host::attach(name, self.next_host.fetch_add(1, Ordering::Relaxed), self.key.clone())
    }

    /// A new folder that holds `main_tf` as `main.tf`, with a history of its own.
    pub fn project(&self, name: &str, main_tf: &str) -> Project {
        Project::create(name, main_tf)
    }

    /// A command with a clean environment: no agent, proxy, display or Terraform setting of the caller's.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        command(program)
    }

    /// Runs a shell script that must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        sh(script)
    }

    /// Makes `address` fail at once with "no route to host".
    pub fn unroute(&self, address: &str) {
        sh(&format!("ip route add unreachable {address}"));
    }

    /// Starts the resolver with these (name, address) records; any other name does not exist.
    /// While none runs, lookups fail for want of a resolver.
    pub fn dns(&self, records: &[(&str, &str)]) -> Job {
        let mut resolver = command("dnsmasq");
        resolver.args(["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/"]);
        resolver.args(records.iter().map(|(name, address)| format!("--host-record={name},{address}")));
        let job = resolver.start();
        job.await_output("started, version");
        job
    }

    /// Waits until something listens on this machine's own TCP `port`, without connecting to it.
    pub fn await_listener(&self, port: u16) {
        crate::host::await_listener(port, || command("ss"));
    }
}

pub(crate) fn path(name: &str) -> PathBuf {
    Path::new(ROOT).join(name)
}

pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(ROOT).env("HOME", path("home")).env("TMPDIR", path("tmp")).envs([
        ("PATH", PATH),
        ("USER", "root"),
        ("LANG", "C.UTF-8"),
        ("CHECKPOINT_DISABLE", "1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    command
}

#[track_caller]
pub(crate) fn sh(script: &str) -> String {
    command("sh").args(["-ec", script]).run().success().stdout
}

fn install_accounts(password: &str) {
    let hash = sh(&format!("openssl passwd -5 {password}"));
    let mut passwd = "sshd:x:100:65534::/run/sshd:/bin/false\nnobody:x:65534:65534::/:/bin/false\n".to_owned();
    let mut shadow = String::new();
    for (uid, user) in [0].into_iter().chain(1000..).zip(USERS) {
        let home = path(if uid == 0 { "home" } else { "tmp" });
        writeln!(passwd, "{user}:x:{uid}:{uid}::{}:/bin/sh", home.display()).expect("write to a string");
        writeln!(shadow, "{user}:{}:::::::", hash.trim()).expect("write to a string");
    }
    replace_in_etc("passwd", &passwd);
    replace_in_etc("shadow", &shadow);
}

/// Covers a file in `/etc` for this test alone. It may be a link into the `/run` that the lab has just hidden.
fn replace_in_etc(name: &str, text: &str) {
    fs::write(path("etc").join(name), text).expect("write a file for /etc");
    sh(&format!(
        r#"real=$(realpath -m /etc/{name})
        case $real in /run/*) install -D etc/{name} "$real" ;; *) mount --bind etc/{name} "$real" ;; esac"#
    ));
}
