//! A host on the lab's bridge: a network namespace with its own addresses and its own `/tmp`.

use std::ffi::OsStr;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::thread;

use nix::sched::{CloneFlags, setns};

use crate::{Key, Launch, Sshd, firewall, lab, wait_until};

/// A machine for provisioners to reach. Its interface is `eth0`.
#[derive(Clone, Debug)]
pub struct Host {
    pub name: String,
    /// 198.18.0.N
    pub ip: String,
    /// 203.0.113.N
    pub public_ip: String,
    /// `2001:db8::N`
    pub ipv6: String,
    /// What the host sees as `/tmp`.
    pub tmp: PathBuf,
    pub(crate) authorized: Key,
}

impl Host {
    pub(crate) fn attach(name: &str, number: u8, authorized: Key) -> Self {
        let (ip, public_ip) = (format!("198.18.0.{number}"), format!("203.0.113.{number}"));
        let ipv6 = format!("2001:db8::{number}");
        lab::sh(&format!(
            "mkdir -p -m 1777 hosts/{name}/tmp
            ip -batch - <<END
netns add {name}
link add veth{number} master lab0 up type veth peer name eth0 netns {name}
END
            nsenter --net=/run/netns/{name} ip -batch - <<END
link set lo up
link set eth0 addrgenmode none
address add {ip}/24 dev eth0
address add {public_ip}/24 dev eth0
address add {ipv6}/64 dev eth0 nodad
address add fe80::{number}/64 dev eth0 nodad
link set eth0 up
route add default dev eth0
END"
        ));
        let tmp = lab::path(&format!("hosts/{name}/tmp"));
        let host = Self { name: name.to_owned(), ip, public_ip, ipv6, tmp, authorized };
        host.nft(firewall::COUNTER);
        // The bridge starts forwarding only once the kernel has noticed the new link, up to a second later.
        wait_until("the host's link", || lab::sh(&format!("bridge link show dev veth{number}")).contains("forwarding"));
        host
    }

    /// An OpenSSH server to configure and then [`Sshd::start`].
    pub fn sshd(&self) -> Sshd<'_> {
        Sshd::on(self)
    }

    /// Gives the host one more IPv4 address, from any range. One host can stand for many this way.
    pub fn add_address(&self, address: &str) {
        self.sh(&format!("ip address add {address}/32 dev eth0"));
    }

    /// A command that runs on this host.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.in_network("unshare");
        command.args(["--mount", "sh", "-ec", r#"mount --bind "$0" /tmp; exec "$@""#]).arg(&self.tmp).arg(program);
        command
    }

    /// Runs a shell script on this host. It must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.command("sh").args(["-ec", script]).run().success().stdout
    }

    /// Calls `work` in this host's network. Sockets that it makes and threads that it starts stay there:
    /// `host.enter(|| TcpListener::bind("0.0.0.0:22"))`.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let network = File::open(self.network()).expect("open the host's network namespace");
        thread::scope(|scope| {
            let inside = scope.spawn(|| {
                setns(network, CloneFlags::CLONE_NEWNET).expect("enter the host's network namespace");
                work()
            });
            inside.join().expect("work on the host")
        })
    }

    /// Waits until something listens on TCP `port`, without connecting to it.
    pub fn await_listener(&self, port: u16) {
        await_listener(port, || self.in_network("ss"));
    }

    pub(crate) fn in_network(&self, program: &str) -> Command {
        let mut command = lab::command("nsenter");
        command.arg(format!("--net={}", self.network())).arg(program);
        command
    }

    fn network(&self) -> String {
        format!("/run/netns/{}", self.name)
    }
}

pub(crate) fn await_listener(port: u16, ss: impl Fn() -> Command) {
    wait_until(&format!("a listener on port {port}"), || {
        !ss().args(["-Hltn", &format!("sport = :{port}")]).run().success().stdout.is_empty()
    });
}
