//! The main job: saying why a provisioner cannot connect while Terraform is still retrying.

use std::net::TcpListener;

use applywatch_tests::{APPLY, Key, Lab, Launch, Port, Signal, Tool, connection, provisioned, sealed, wait_until};

fn a_silent_host_that_opens(lab: &Lab, tool: Tool) {
    const WEB: &str = "terraform_data.web";
    let web = lab.host("web");
    web.sshd().start();
    web.set_port(22, Port::Drop);
    let main = provisioned("web", &web.ip, &[]) + "output \"greeting\" { value = \"hello\" }";
    let project = lab.project("site", &main).using(tool);

    let apply = project.applywatch(APPLY).start();
    let waiting = project.await_report("the silent port", |report| report.finding(WEB, "port_silent").is_some());
    assert_eq!(waiting["status"], "running");
    assert_eq!(waiting.milestones(WEB), ["started", "created", "ip_assigned"]);
    web.set_port(22, Port::Open);
    apply.wait().success().says("provisioned web").says("Apply complete! Resources: 1 added").says("\"hello\"");

    let report = project.report();
    assert_eq!(report["status"], "succeeded");
    let connected = ["port_open", "handshake", "authenticated", "provisioner_succeeded", "completed"];
    assert_eq!(report.milestones(WEB), [&waiting.milestones(WEB)[..], &connected].concat());
    assert_eq!(report.target(WEB), Some(format!("root@{}:22", web.ip)));
    for finding in report.findings() {
        assert!(finding["verdict"] == "transient" && finding["resolved_at"].is_string(), "{finding}");
    }
}

#[test]
fn a_silent_host_that_opens_under_terraform() {
    sealed(|lab| a_silent_host_that_opens(lab, Tool::Terraform));
}

#[test]
fn a_silent_host_that_opens_under_opentofu() {
    sealed(|lab| a_silent_host_that_opens(lab, Tool::Tofu));
}

fn faults_are_named_during_the_retries(lab: &Lab, tool: Tool) {
    let host = lab.host("web");
    host.set_port(22, Port::Drop);
    host.set_port(2200, Port::Drop);
    host.sshd().port(2201).authorized(&Key::generate("other", &["-t", "ed25519"]).public()).start();
    let _mute = host.enter(|| TcpListener::bind("0.0.0.0:2202")).unwrap();
    lab.unroute("198.18.0.99");
    lab.dns(&[]);
    let faults = [
        ("silent", host.ip.as_str(), "22", "port_silent"),
        ("wrong_key", &host.ip, "2201", "auth_rejected"),
        ("mute", &host.ip, "2202", "handshake_stalled"),
        ("refusing", &host.ip, "2203", "port_refused"),
        ("refusing_v6", &host.ipv6, "2204", "port_refused"),
        ("unrouted", "198.18.0.99", "22", "host_unreachable"),
        ("unnamed", "gone.lab.test", "22", "dns_failed"),
    ];
    let main = faults.map(|(name, host, port, _)| provisioned(name, host, &[("port", port)])).concat();
    let project = lab.project("site", &main).using(tool);
    let upload = format!(
        r#"resource "terraform_data" "upload" {{
          {}
          provisioner "file" {{
            content     = "text"
            destination = "/tmp/file"
          }}
        }}"#,
        connection(&host.ip, &[("port", "2200")])
    );
    project.write("upload.tf", upload);

    let apply = project.applywatch(APPLY).start();
    for (name, host, port, code) in faults.into_iter().chain([("upload", host.ip.as_str(), "2200", "port_silent")]) {
        let address = format!("terraform_data.{name}");
        let report = project.await_report(code, |report| report.finding(&address, code).is_some());
        assert_eq!(report.resource(&address)["status"], "running");
        assert_eq!(report.codes(&address), [code]);
        assert_eq!(report.target(&address), Some(format!("root@{host}:{port}")));
        wait_until(&format!("{code} on stderr"), || apply.stderr().contains(code));
    }
    apply.signal(Signal::SIGINT);
    apply.wait().code(1);
    assert_eq!(project.report()["status"], "interrupted");
}

#[test]
fn faults_are_named_during_the_retries_under_terraform() {
    sealed(|lab| faults_are_named_during_the_retries(lab, Tool::Terraform));
}

#[test]
fn faults_are_named_during_the_retries_under_opentofu() {
    sealed(|lab| faults_are_named_during_the_retries(lab, Tool::Tofu));
}

fn reprobe_follows_the_port(lab: &Lab, tool: Tool) {
    const WEB: &str = "terraform_data.web";
    let web = lab.host("web");
    let project = lab.project("site", &provisioned("web", &web.ip, &[("timeout", "\"2s\"")])).using(tool);
    project.applywatch(APPLY).run().code(1).complains("remote-exec provisioner error").complains("connection refused");
    assert_eq!(project.report().finding(WEB, "port_refused").unwrap()["verdict"], "certain");

    project.applywatch(&["reprobe", "last", WEB]).run().code(1);
    web.sshd().start();
    assert_eq!(project.applywatch(&["reprobe", "last", WEB, "--json"]).run().success().json()["reachable"], true);

    let report = project.report();
    let reprobes = report.resource(WEB)["reprobes"].as_array().unwrap();
    assert_eq!(reprobes.iter().map(|reprobe| &reprobe["reachable"]).collect::<Vec<_>>(), [false, true]);
    assert_eq!(report["status"], "failed");
    assert_eq!(report.milestones(WEB), ["started", "created", "ip_assigned", "provisioner_failed", "failed"]);
    assert_eq!(std::fs::read_dir(&web.tmp).unwrap().count(), 0, "a probe leaves nothing on the host");
}

#[test]
fn reprobe_follows_the_port_under_terraform() {
    sealed(|lab| reprobe_follows_the_port(lab, Tool::Terraform));
}

#[test]
fn reprobe_follows_the_port_under_opentofu() {
    sealed(|lab| reprobe_follows_the_port(lab, Tool::Tofu));
}
