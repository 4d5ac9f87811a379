//! Instances that learn their addresses at the same moment are never given each other's.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use applywatch_tests::{Lab, Launch, Port, Report, connection, sealed};

/// Like a cloud's public address: different for each instance, and known only once the provider has made it.
const HOST: &str = r#""10.7.${parseint(substr(self.id, 0, 2), 16)}.${parseint(substr(self.id, 2, 2), 16)}""#;

/// Each (resource, host) that the report states as a fact.
fn claims(report: &Report) -> Vec<(String, String)> {
    let claim = |address: &str| Some((address.to_owned(), report.target(address)?));
    report.addresses().into_iter().filter_map(claim).collect()
}

fn ten_instances(lab: &Lab, command_line: &str) {
    let fleet = lab.host("fleet");
    fleet.sh("ip route add local 10.7.0.0/16 dev lo");
    lab.sh(&format!("ip route add 10.7.0.0/16 via {}", fleet.ip));
    fleet.sshd().start();
    fleet.set_port(22, Port::Drop);
    let main = format!(
        r#"resource "terraform_data" "web" {{
          count = 10
          {}
          provisioner "file" {{
            content     = "text"
            destination = "/tmp/${{count.index}}"
          }}
        }}
        output "hosts" {{
          value = {{ for index, it in terraform_data.web : "terraform_data.web[${{index}}]" => {} }}
        }}"#,
        connection("", &[("host", HOST)]),
        HOST.replace("self", "it")
    );
    let project = lab.project("site", &main);

    let apply = project.shell(command_line).start();
    let claimed = RefCell::new(BTreeSet::new());
    let observe = |report: &Report| claimed.borrow_mut().extend(claims(report));
    project.await_report("ten silent ports", |report| {
        observe(report);
        report.addresses().into_iter().filter(|address| report.finding(address, "port_silent").is_some()).count() == 10
    });
    fleet.set_port(22, Port::Open);
    let last = project.await_report("the end of the run", |report| {
        observe(report);
        report["status"] != "running"
    });
    apply.wait().success();

    let hosts = project.terraform(&["output", "-json", "hosts"]).run().success().json();
    let hosts: BTreeMap<String, String> = serde_json::from_value(hosts).unwrap();
    for (address, target) in claimed.into_inner() {
        assert_eq!(target, format!("root@{}:22", hosts[&address]), "{address}");
    }
    assert_eq!(claims(&last).len(), 10, "the state settles every host in the end\n{last}");
}

#[test]
fn ten_instances_keep_their_own_addresses() {
    sealed(|lab| ten_instances(lab, "applywatch apply -auto-approve"));
}

#[test]
fn ten_instances_keep_their_own_addresses_behind_a_pipe() {
    sealed(|lab| ten_instances(lab, "terraform apply -auto-approve -json | applywatch watch -"));
}
