//! `community.general.terraform`, with `binary_path` naming applywatch.

use std::process::Command;

use applywatch_tests::{Launch, Port, Project, Tool, connection, sealed};

/// Runs the module once for each of `tasks`, which are further arguments for it.
fn playbook(project: &Project, tasks: &[&str]) -> Command {
    let (binary, dir) = (Tool::Applywatch.path(), &project.dir);
    let task = |more| {
        format!(
            "{{community.general.terraform: {{binary_path: '{}', project_path: '{}', {more}}}}}",
            binary.display(),
            dir.display()
        )
    };
    let tasks = tasks.iter().map(task).collect::<Vec<_>>().join(", ");
    project.write("play.yml", format!("- {{hosts: localhost, gather_facts: false, tasks: [{tasks}]}}"));
    let mut command = project.command(Tool::AnsiblePlaybook.path());
    command.arg("play.yml");
    command
}

#[test]
fn changed_stays_right() {
    sealed(|lab| {
        let project = lab.project("site", r#"resource "terraform_data" "one" {}"#);
        let play = playbook(&project, &["state: present", "state: present", "state: absent", "state: absent"]).run();
        let play = play.success();
        let results: Vec<_> = play.stdout.lines().filter_map(|line| line.strip_suffix(": [localhost]")).collect();
        assert_eq!(results, ["changed", "ok", "changed", "ok"]);
    });
}

/// Four hosts hold all four slots while they wait for a route. The route is ready, and has no slot.
#[test]
fn long_run_under_ansible() {
    sealed(|lab| {
        let host = lab.host("fleet");
        host.sshd().start();
        host.set_port(22, Port::Drop);
        // The route comes after the gateway, so whichever four start first, the hosts have every slot before it.
        let main = format!(
            r#"resource "terraform_data" "web" {{
              count = 4
              {}
              provisioner "remote-exec" {{ inline = ["true"] }}
            }}
            resource "terraform_data" "gateway" {{
              provisioner "local-exec" {{ command = "sleep 1" }}
            }}
            resource "terraform_data" "route" {{
              input = terraform_data.gateway.id
            }}"#,
            connection(&host.ip, &[("timeout", "\"16s\"")])
        );
        let project = lab.project("site", &main);
        let mut play = playbook(&project, &["parallelism: 4"]).start();

        let live = project.await_report("the starvation", |report| report.run_finding("parallelism_starved").is_some());
        assert_eq!(live["status"], "running");
        assert!(play.is_running() && !play.stdout().contains("terraform_data"), "Ansible itself shows nothing yet");
        let starved = live.run_finding("parallelism_starved").unwrap().to_string();
        let mut unstarted = live.addresses();
        unstarted.retain(|address| !live.reached(address, "started"));
        assert!(starved.contains("terraform_data.route") || starved.contains("terraform_data.gateway"), "{starved}");
        assert!(unstarted.contains(&"terraform_data.route"), "{live}");

        play.wait().code(2).says("remote-exec provisioner error").says("parallelism_starved").says("port_silent");
        assert_eq!(project.report()["status"], "failed");
    });
}
