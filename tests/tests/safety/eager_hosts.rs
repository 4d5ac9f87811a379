//! Probes share Terraform's source address, and hosts ban eager clients.

use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use applywatch_tests::{Job, Launch, connection, provisioned, sealed, wait_until};

const STREAMED: &[&str] = &["apply", "-auto-approve", "-json"];

/// Terraform prints its banner anew for each attempt.
fn attempts(stream: &str) -> usize {
    stream.lines().filter(|line| line.contains("Connecting to remote host via SSH")).count()
}

fn await_attempts(apply: &Job, count: usize) {
    wait_until("Terraform's attempts", || attempts(&apply.stdout()) >= count);
}

/// The host boots just in time for Terraform's fifth attempt, the last that `ufw limit` allows.
#[test]
fn a_limited_host_that_boots_late_costs_at_most_one_retry() {
    sealed(|lab| {
        let [alone, polled, watched] =
            [("alone", "25s"), ("polled", "25s"), ("watched", "2m")].map(|(name, timeout)| {
                let host = lab.host(name);
                host.limit(22);
                let project = lab.project(name, &provisioned("web", &host.ip, &[("timeout", &format!("{timeout:?}"))]));
                let mut command =
                    if name == "watched" { project.applywatch(STREAMED) } else { project.terraform(STREAMED) };
                (host, command.start())
            });
        let address = format!("{}:22", polled.0.ip);
        thread::spawn(move || {
            loop {
                drop(TcpStream::connect(&address));
                thread::sleep(Duration::from_secs(1));
            }
        });
        for (host, apply) in [&alone, &polled, &watched] {
            await_attempts(apply, 4);
            host.sshd().start();
        }
        alone.1.wait().success();
        polled.1.wait().code(1).says("connection refused");
        let watched = watched.1.wait().success();
        assert!(attempts(&watched.stdout) <= 6, "{watched}");
    });
}

#[test]
fn a_healthy_limited_host_keeps_all_five_connections_for_terraform() {
    sealed(|lab| {
        let host = lab.host("web");
        host.sshd().start();
        host.limit(22);
        let five = "provisioner \"remote-exec\" { inline = [\"true\"] }\n".repeat(5);
        let main = format!("resource \"terraform_data\" \"web\" {{\n{}\n{five}}}", connection(&host.ip, &[]));
        let watched = lab.project("site", &main).applywatch(STREAMED).run().success();
        assert_eq!((attempts(&watched.stdout), host.connections(22)), (5, 5));
    });
}

/// OpenSSH 10 shuts a source out for 15 s after its third failed login. Terraform alone makes two here.
#[test]
fn a_late_key_earns_no_penalty_from_openssh_10() {
    sealed(|lab| {
        let host = lab.host("web");
        let server = host.sshd().openssh_10().authorized("").start();
        let apply = lab.project("site", &provisioned("web", &host.ip, &[])).applywatch(STREAMED).start();
        await_attempts(&apply, 2);
        let failures = || server.stderr().matches("Connection closed by authenticating user").count();
        wait_until("two failed logins", || failures() >= 2);
        host.authorize(22, &lab.key.public());
        let watched = apply.wait().success();
        assert!(failures() < attempts(&watched.stdout), "a probe failed a login too\n{}", server.stderr());
        let penalised = server.stderr().contains("drop connection");
        assert!(!penalised || failures() > 2, "{}", server.stderr());
    });
}
