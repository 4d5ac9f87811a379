//! Two of the public bug threads that applywatch began with.

use applywatch_tests::{APPLY, Launch, Report, Tool, connection, sealed};
use serde_json::Value;

const WEB: &str = "terraform_data.web";

/// The finding, which must be certain, as text.
fn alarm<'a>(report: &'a Report, code: &str) -> (&'a Value, String) {
    let finding = report.finding(WEB, code).unwrap_or_else(|| panic!("no {code}\n{report}"));
    assert!(finding["verdict"] == "certain" && finding["resolved_at"].is_null(), "{finding}");
    (finding, finding.to_string())
}

#[test]
fn list_as_a_host() {
    sealed(|lab| {
        let web = lab.host("web");
        let command = format!("{} -i inventory.json play.yml", Tool::AnsiblePlaybook.path().display());
        let main = format!(
            r#"resource "terraform_data" "web" {{
  provisioner "local-exec" {{
    command = "{command}"
  }}
}}"#
        );
        let project = lab.project("site", &main);
        project.write(
            "inventory.json",
            format!(r#"{{"all": {{"hosts": {{"web": {{"ansible_host": "[{}]"}}}}}}}}"#, web.ip),
        );
        project.write("play.yml", "- hosts: all\n  gather_facts: false\n  tasks:\n    - raw: 'true'\n");
        project.applywatch(APPLY).run().code(1).complains("is a list turned into text");

        let report = project.report();
        let (finding, text) = alarm(&report, "host_malformed");
        assert_eq!(finding["source"]["line"], 2);
        assert!(text.contains("Take one element") && text.contains(&format!("[{}]", web.ip)), "{text}");
    });
}

#[test]
fn empty_host_on_destroy() {
    sealed(|lab| {
        let connection = connection("", &[("host", "self.output.public_ip")]);
        let main = format!(
            r#"resource "terraform_data" "web" {{
  input = {{ public_ip = "", private_ip = "198.18.0.10" }}
  {connection}
  provisioner "remote-exec" {{
    when   = destroy
    inline = ["true"]
  }}
}}"#
        );
        let project = lab.project("site", &main);
        project.terraform(APPLY).run().success();
        project.terraform(&["plan", "-destroy", "-out=plan"]).run().success();
        project.applywatch(&["apply", "plan"]).run().code(1).complains("The host is empty");

        let report = project.report();
        let (finding, text) = alarm(&report, "host_empty");
        assert_eq!(finding["source"]["line"], 4);
        assert!(text.contains("self.output.public_ip") && text.contains("private_ip = 198.18.0.10"), "{text}");
    });
}
