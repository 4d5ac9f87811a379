//! Runs that something else started: seen live, reprobed, and found again after a restart.

use applywatch_tests::{APPLY, Launch, Port, Signal, gate, gated, provisioned, sealed};

use crate::{DIAGNOSIS, HEADER, PANE, ROWS, RUNS};

#[test]
fn a_run_from_a_terminal_is_shown_live_reprobed_and_kept() {
    sealed(|lab| {
        let _display = lab.display();
        let (web, db) = (lab.host("web"), lab.host("db"));
        let _servers = [web.sshd().start(), db.sshd().start()];
        web.set_port(22, Port::Drop);
        let after = "resource \"terraform_data\" \"dns\" {\n  depends_on = [terraform_data.web]\n}\n";
        let main = provisioned("db", &db.ip, &[]) + &provisioned("web", &web.ip, &[]) + after;
        let project = lab.project("site", &main);
        let window = project.window(&[]);
        window.sees("main", "See why an apply is stuck");

        let apply = project.applywatch(APPLY).start();
        window.sees(DIAGNOSIS, &format!("{}:22", web.ip));
        window.sees(DIAGNOSIS, "Terraform gives up in");
        window.sees(ROWS, "provisioned");
        let rows = window.counts(ROWS, 3);
        assert!(rows[0].starts_with(&format!("terraform_data.web {}:22", web.ip)), "{rows:?}");
        assert!(rows[0].contains("no answer") && rows[2].contains("waits for terraform_data.web"), "{rows:?}");

        window.press("Reprobe");
        window.sees(DIAGNOSIS, "Not reachable");
        window.press("Attempts");
        window.sees(PANE, "Reprobe");
        window.sees(PANE, "applywatch");
        apply.signal(Signal::SIGINT);
        apply.wait();
        window.sees(HEADER, "Interrupted");
        window.kill();

        web.set_port(22, Port::Open);
        let window = project.window(&[]);
        window.sees(HEADER, "Interrupted");
        window.press("Reprobe");
        window.sees(DIAGNOSIS, "Reachable at");
        let report = project.report();
        let reprobes = &report.resource("terraform_data.web")["reprobes"];
        assert!(reprobes[0]["reachable"] == false && reprobes[1]["reachable"] == true, "{report}");

        window.select("terraform_data.db");
        window.sees("[aria-label='Ladder to the target'] [data-tone=good]", "login");
        window.press("Output");
        window.sees("[role=log]", "provisioned db");
        window.hover("//*[@role='treeitem'][contains(., 'terraform_data.db')]/*[contains(@class, 'track')]");
        window.sees("[role=tooltip]", "Port open");
        window.press("Copy ssh command");
        window.sees("[role=status]", "Copied the ssh command");
        window.keys("s");
        window.control('v');
        let pasted = window.script("return document.activeElement.value", &[]);
        assert!(pasted.as_str().is_some_and(|it| it.starts_with("ssh ") && it.contains(&db.ip)), "{pasted}");
    });
}

#[test]
fn a_reprobe_of_several_hosts_names_the_one_that_fails_and_leaves_out_an_empty_one() {
    sealed(|lab| {
        let _display = lab.display();
        let (web, db) = (lab.host("web"), lab.host("db"));
        let hosts = [("web", web.ip.as_str()), ("db", &db.ip), ("lost", "")];
        let project =
            lab.project("site", &hosts.map(|(name, ip)| provisioned(name, ip, &[("timeout", "\"1s\"")])).concat());
        project.applywatch(APPLY).run().code(1);
        let _sshd = web.sshd().start();
        let window = project.window(&[]);
        window.press("Reprobe");
        window.sees(DIAGNOSIS, "1 of 2 hosts can be reached. terraform_data.db: Not reachable");
        window.select("terraform_data.lost");
        window.until(PANE, "no Reprobe", |pane| {
            pane.concat().contains("empty host") && !pane.concat().contains("Reprobe")
        });
    });
}

#[test]
fn a_growing_log_is_followed_and_its_output_searched() {
    sealed(|lab| {
        let _display = lab.display();
        let print = r#"provisioner "local-exec" {
    command = "seq 1 3000; printf '\\033[31mneedle\\033[0m\\n'; seq 3001 6000; echo the last line"
  }"#;
        let main =
            format!("resource \"terraform_data\" \"loud\" {{\n  {print}\n  {}\n}}\n{}", gate("loud"), gated("quiet"));
        let project = lab.project("followed", &main);
        let window = project.window(&[]);
        window.press("Open a file");
        window.fill("File", &project.dir.join("apply.json").to_string_lossy());
        window.choose("Still running");
        window.press("Follow");
        window.sees("dialog", "Waiting for Terraform");

        let apply = project.shell("terraform apply -auto-approve -json > apply.json").start();
        window.sees(HEADER, "Stop following");
        window.select("terraform_data.loud");
        window.press("Output");
        window.sees("[role=log]", "the last line");
        assert!(window.texts("[role=log] time").len() < 100, "only the lines in view are drawn");
        window.fill("Search output", "eedl");
        window.sees(PANE, "1 of 2 matching lines");
        window.press("Next");
        window.sees("[role=log] [data-colour='1']", "n");
        window.sees("[role=log] mark", "eedl");

        project.open_gate("loud");
        project.open_gate("quiet");
        apply.wait().success();
        window.sees(HEADER, "Succeeded");
        window.counts(RUNS, 1);
    });
}
