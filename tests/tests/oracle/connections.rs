//! Merged connections against what Terraform dials and prints. Nothing listens on the lab machine's own addresses.

use applywatch_model::{Arg, Value};
use applywatch_tests::{APPLY, Launch, sealed};

use crate::{evaluator, inputs};

const MAIN: &str = r#"
variable "ssh" {
  type    = object({ user = optional(string, "deploy"), port = optional(number, 2200), bastion = optional(string) })
  default = {}
}
resource "terraform_data" "machine" {
  count = 2
  input = { ip = cidrhost("127.0.1.0/24", count.index + 1) }
}
resource "terraform_data" "merged" {
  count = 2
  input = element(terraform_data.machine[*].output.ip, count.index)
  connection {
    host         = self.output
    port         = "0${var.ssh.port + count.index}"
    user         = var.ssh.user
    bastion_host = try(var.ssh.bastion, "unused")
    timeout      = "100ms"
  }
  provisioner "remote-exec" {
    inline     = ["true"]
    on_failure = continue
  }
  provisioner "remote-exec" {
    inline     = ["true"]
    on_failure = continue
    connection {
      host = "127.0.2.${count.index + 1}"
      user = null
    }
  }
  provisioner "remote-exec" {
    inline     = ["true"]
    on_failure = continue
    connection {
      host = "127.0.3.${count.index + 1}"
      port = null
      user = 1000
    }
  }
}
resource "terraform_data" "overridden" {
  connection {
    host = "127.0.4.1"
    user = "replaced"
  }
  provisioner "file" {
    content     = "replaced"
    destination = "replaced"
  }
}
"#;

const OVERRIDE: &str = r#"{ "resource": { "terraform_data": { "overridden": {
  "connection": { "host": "127.0.4.2", "port": 23, "timeout": "100ms" },
  "provisioner": [{ "remote-exec": { "inline": ["true"], "on_failure": "continue", "connection": { "host": "127.0.4.3" } } }]
} } } }"#;

#[test]
fn terraform_dials_the_targets_that_we_work_out() {
    sealed(|lab| {
        let project = lab.project("p", MAIN).env("TF_LOG_CORE", "debug");
        project.write("override.tf.json", OVERRIDE);
        let apply = project.terraform(&["apply", "-auto-approve", "-no-color"]).run().success();
        let evaluator = evaluator(&inputs(&project));
        for (address, count) in [("merged[0]", 3), ("merged[1]", 3), ("overridden", 1)] {
            let address = format!("terraform_data.{address}");
            let provisioners = evaluator.provisioners(&address, false).unwrap();
            assert_eq!(provisioners.len(), count);
            let prefix = format!("{address} (remote-exec):   ");
            let banners: String = apply.stdout.lines().filter_map(|line| line.strip_prefix(&prefix)).collect();
            for provisioner in provisioners {
                let target = provisioner.connection.target();
                let endpoint = target.endpoint().unwrap();
                assert!(provisioner.continues && target.bastion.is_none());
                assert!(apply.stderr.contains(&format!("Connecting to {endpoint} for SSH")), "{endpoint}");
                let banner = format!("Host: {}User: {}Password", endpoint.host, endpoint.user.unwrap());
                assert!(banners.contains(&banner), "{banner} in {banners}");
            }
        }
    });
}

#[test]
fn a_list_as_the_host_stops_terraform_and_is_unknown_to_us() {
    let main = r#"
        resource "terraform_data" "ips" { input = ["127.0.1.1"] }
        resource "terraform_data" "a" {
          connection { host = terraform_data.ips.output }
          provisioner "remote-exec" { inline = ["true"] }
        }
    "#;
    sealed(|lab| {
        let project = lab.project("p", main);
        project.terraform(APPLY).run().code(1).complains("string required");
        let provisioners = evaluator(&inputs(&project)).provisioners("terraform_data.a", false).unwrap();
        let reason = "Terraform cannot evaluate host at main.tf:4: a list is given where a string is required";
        assert_eq!(provisioners[0].connection.settings[&Arg::Host].value, Value::Unknown(reason.into()));
    });
}
