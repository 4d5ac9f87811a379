//! The dependency graph against `terraform graph`.

use std::collections::BTreeSet;

use applywatch_tests::{Launch, plugin_dir, sealed};

use crate::{evaluator, inputs};

const MAIN: &str = r#"
resource "terraform_data" "a" {}
resource "terraform_data" "b" { count = 2 }
resource "terraform_data" "c" {}
resource "terraform_data" "d" {}
resource "terraform_data" "proxy" {}
locals {
  one = terraform_data.a.id
  two = "${local.one}-x"
}
provider "tls" {
  alias = "far"
  proxy { url = terraform_data.proxy.id }
}
resource "tls_private_key" "near" { algorithm = "ED25519" }
data "tls_public_key" "far" {
  provider        = tls.far
  private_key_pem = "unread"
  depends_on      = [terraform_data.d]
}
module "plain" {
  source = "./child"
  given  = local.two
}
module "counted" {
  source     = "./child"
  count      = length(terraform_data.b)
  given      = 1
  depends_on = [terraform_data.c]
  providers  = { tls = tls.far }
}
resource "terraform_data" "one_output" { input = module.plain.first }
resource "terraform_data" "constant_output" { input = module.counted[0].constant }
resource "terraform_data" "splat" { input = module.counted[*].first }
resource "terraform_data" "computed_key" { input = module.counted[0 + 0].first }
resource "terraform_data" "whole" { input = module.plain }
resource "terraform_data" "after_module" { depends_on = [module.plain] }
resource "terraform_data" "after_instance" { depends_on = [module.counted[0]] }
resource "terraform_data" "after_output" { depends_on = [module.plain.first] }
resource "terraform_data" "shadowed" { input = [for terraform_data in [{ a = 1 }] : terraform_data.a] }
resource "terraform_data" "unused_connection" {
  connection { host = terraform_data.a.id }
}
resource "terraform_data" "provisioned" {
  connection { host = terraform_data.a.id }
  provisioner "remote-exec" {
    inline = ["%{ for b in terraform_data.b }${b.id}%{ endfor }"]
    connection { host = terraform_data.c.id }
  }
}
resource "terraform_data" "lifecycle" {
  lifecycle {
    replace_triggered_by = [terraform_data.a]
    precondition {
      condition     = terraform_data.c.id != ""
      error_message = "empty"
    }
  }
}
"#;

const CHILD: &str = r#"
terraform {
  required_providers {
    tls = { source = "hashicorp/tls" }
  }
}
variable "given" {}
resource "terraform_data" "first" { input = var.given }
resource "tls_private_key" "second" { algorithm = "ED25519" }
output "first" { value = terraform_data.first.id }
output "constant" { value = 1 }
"#;

type Edges = BTreeSet<(String, String)>;

fn closure(mut edges: Edges) -> Edges {
    loop {
        let joined = |(a, b): &(String, String)| -> Vec<_> {
            edges.iter().filter(|(from, _)| from == b).map(|(_, c)| (a.clone(), c.clone())).collect()
        };
        let longer: Edges = edges.iter().flat_map(joined).collect();
        if longer.is_subset(&edges) {
            return edges;
        }
        edges.extend(longer);
    }
}

#[test]
fn blocks_are_ordered_exactly_as_terraform_orders_them() {
    sealed(|lab| {
        let project = lab.project("p", MAIN);
        project.write("child/main.tf", CHILD);
        project.terraform(&["init", &format!("-plugin-dir={}", plugin_dir().display())]).run().success();
        let graph = project.terraform(&["graph"]).run().success().stdout;
        let edge = |line: &str| {
            let (from, to) = line.trim().strip_prefix('"')?.strip_suffix("\";")?.split_once("\" -> \"")?;
            Some((from.to_owned(), to.to_owned()))
        };
        let theirs = closure(graph.lines().filter_map(edge).collect());
        assert!(theirs.len() > 40, "{graph}");

        let evaluator = evaluator(&inputs(&project));
        let direct = evaluator.config().dependencies().into_iter();
        let ours =
            closure(direct.flat_map(|(block, needs)| needs.into_iter().map(move |it| (block.clone(), it))).collect());
        assert_eq!((&theirs - &ours, &ours - &theirs), (Edges::new(), Edges::new()), "missing, and invented");
    });
}
