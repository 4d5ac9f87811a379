//! Whole configurations against a real apply: the address and the `input` of each `terraform_data`.

use std::collections::BTreeMap;

use applywatch_config::{Inputs, Value};
use applywatch_model::Assignment;
use applywatch_tests::{Launch, Project, Tool, sealed};
use serde_json::{Value as Json, json};

use crate::{evaluator, inputs};

fn to_json(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => json!(flag),
        Value::Number(number) => serde_json::from_str(&number.to_string()).unwrap(),
        Value::String(text) => json!(**text),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(members) => members.iter().map(|(key, value)| (key.clone(), to_json(value))).collect(),
        Value::Unknown(unknown) => json!({ "unknown": unknown.reason }),
    }
}

fn collect(module: &Json, found: &mut BTreeMap<String, Json>) {
    for resource in module["resources"].as_array().into_iter().flatten() {
        found.insert(resource["address"].as_str().unwrap().to_owned(), resource["values"]["input"].clone());
    }
    for child in module["child_modules"].as_array().into_iter().flatten() {
        collect(child, found);
    }
}

/// Returns the number of instances.
#[track_caller]
fn compare(project: &Project, arguments: &[&str], inputs: &Inputs) -> usize {
    project.terraform(&["init"]).run().success();
    project.terraform(&[&["apply", "-auto-approve"], arguments].concat()).run().success();
    let mut theirs = BTreeMap::new();
    collect(&project.terraform(&["show", "-json"]).run().success().json()["values"]["root_module"], &mut theirs);

    let evaluator = evaluator(inputs);
    let addresses = evaluator.blocks().flat_map(|block| evaluator.instances(&block.address).unwrap());
    let ours: BTreeMap<_, _> = addresses.map(|it| (it.clone(), to_json(&evaluator.attribute(&it, "output")))).collect();
    assert_eq!(ours.keys().collect::<Vec<_>>(), theirs.keys().collect::<Vec<_>>());
    for (address, value) in &theirs {
        assert_eq!(&ours[address], value, "{address}");
    }
    theirs.len()
}

#[test]
fn variables_take_the_last_of_terraforms_sources() {
    sealed(|lab| {
        let names = ["default", "env", "tfvars", "json", "auto_a", "auto_b", "flag", "file", "last"];
        let declared = names.map(|name| format!("variable \"{name}\" {{ default = \"default\" }}\n")).concat();
        let used = names.map(|name| format!("var.{name}")).join(", ");
        let main = r#"
            variable "untyped" {}
            variable "number" { type = number }
            variable "any" { type = any }
            variable "ports" { type = map(list(number)) }
            resource "terraform_data" "parsed" { input = [var.untyped, var.number, var.any, var.ports] }
        "#;
        let mut project =
            lab.project("p", &format!("{declared}{main}resource \"terraform_data\" \"a\" {{ input = [{used}] }}"));
        let from = |first: usize, value: &str| {
            names[first..].iter().map(|it| format!("{it} = \"{value}\"\n")).collect::<Vec<_>>().concat()
        };
        let json_from =
            |first: usize, value: &str| names[first..].iter().map(|&it| (it, value)).collect::<Json>().to_string();
        project.write("terraform.tfvars", from(2, "tfvars"));
        project.write("terraform.tfvars.json", json_from(3, "${json}"));
        project.write("a.auto.tfvars.json", json_from(4, "a"));
        project.write("b.auto.tfvars", from(5, "b"));
        project.write("unused.tfvars", from(0, "unused"));
        project.write("more/prod.tfvars", from(7, "file"));

        let mut inputs = inputs(&project);
        let env =
            names[1..].iter().map(|&name| (name, "env")).chain([("untyped", "[1]"), ("ports", "{ssh = [\"22\"]}")]);
        for (name, value) in env {
            project = project.env(&format!("TF_VAR_{name}"), value);
            inputs.env.insert(format!("TF_VAR_{name}"), value.into());
        }
        let flags = [
            "-var=flag=a=b",
            "-var=file=flag",
            "-var-file=more/prod.tfvars",
            "-var=last=",
            "-var=number=022",
            "-var=any=[1]",
        ];
        inputs.assignments.extend(flags.map(|flag| match flag.splitn(3, '=').collect::<Vec<_>>()[..] {
            [_, name, text] => Assignment::Value { name: name.into(), text: text.into() },
            _ => Assignment::File("more/prod.tfvars".into()),
        }));
        assert_eq!(compare(&project, &flags, &inputs), 2);
    });
}

const CLUSTER: &str = r#"
variable "pools" {
  type = map(object({
    size   = optional(number, 1)
    labels = optional(set(string), [])
    extra  = optional(any)
    pair   = optional(tuple([string, number]), [1, "2"])
    ssh = optional(object({
      user    = optional(string, "admin")
      port    = optional(number, 22)
      bastion = optional(object({ host = string, port = optional(number, 2200) }))
    }), {})
  }))
  default = {
    "web \"a\".b[0]" = { size = "2", labels = ["z", "a", "z"], ssh = { port = "2222", user = null }, ignored = true }
    "$${db}\n"       = { ssh = { bastion = { host = 7 } } }
    none             = { size = 0, ssh = null }
  }
}
variable "mixed" {
  type    = list(any)
  default = [1, "a", true]
}
locals { network = "10.8.0.0/16" }

module "pool" {
  source   = "./modules/pool"
  for_each = var.pools
  settings = each.value
  subnet   = cidrsubnet(local.network, 8, index(keys(var.pools), each.key))
  zone     = null
  note     = null
}
module "absent" {
  source   = "./modules/pool"
  count    = 0
  settings = {}
  subnet   = ""
}
resource "terraform_data" "each" {
  for_each = toset(flatten([for pool in module.pool : pool.addresses]))
  input    = [each.key, each.value, var.mixed, var.mixed == ["1", "a", "true"]]
}
resource "terraform_data" "chained" {
  for_each = terraform_data.each
  input    = lookup(each.value, "output", null)[0]
}
resource "terraform_data" "summary" {
  input = {
    outputs = keys(module.pool["none"])
    merged  = merge(module.pool["none"], { more = 1 })
    first   = try(module.absent[0].addresses, "absent")
    all     = values(module.pool)[*].addresses
    count   = length(resource.terraform_data.each)
  }
}
"#;

const POOL: &str = r#"
variable "settings" {}
variable "subnet" { type = string }
variable "zone" {
  default  = "a"
  nullable = false
}
variable "note" { default = "unused" }

module "node" {
  source  = "../node/"
  count   = var.settings.size
  address = cidrhost(var.subnet, 10 + count.index)
}
resource "terraform_data" "pool" { input = [var.settings, var.zone, var.note, path.module] }
output "addresses" { value = module.node[*].address }
"#;

const NODE: &str = r#"
variable "address" {}
resource "terraform_data" "node" {
  count = 2
  input = "${var.address} ${count.index} ${chomp(file("${path.module}/user"))}"
}
output "address" { value = split(" ", element(terraform_data.node.*.input, 3))[0] }
"#;

#[test]
fn modules_expand_and_convert_as_in_terraform_and_opentofu() {
    sealed(|lab| {
        for tool in [Tool::Terraform, Tool::Tofu] {
            let project = lab.project(&format!("{tool:?}"), CLUSTER).using(tool);
            project.write("modules/pool/main.tf", POOL);
            project.write("modules/node/main.tf", NODE);
            project.write("modules/node/user", "core\n");
            assert_eq!(compare(&project, &[], &inputs(&project)), 16);
        }
    });
}

#[test]
fn an_installed_module_is_found_where_init_put_it() {
    sealed(|lab| {
        let library = lab.project("library", "module \"node\" {\n  source = \"./node\"\n  address = path.module\n}\n");
        library.write("node/main.tf", NODE);
        library.write("node/user", "core");
        library.command("tar").args(["czf", "../library.tar.gz", "."]).run().success();
        let archive = lab.path("projects/library.tar.gz");
        let project = lab.project("p", &format!("module \"a\" {{ source = \"file::{}\" }}", archive.display()));
        let project = project.env("TF_DATA_DIR", "data");
        assert_eq!(compare(&project, &[], &Inputs { data_dir: project.dir.join("data"), ..inputs(&project) }), 2);
    });
}

#[test]
fn json_override_and_tofu_files_are_chosen_and_merged_alike() {
    let main = r#"
        variable "port" { default = "22" }
        locals {
          a = "main"
          b = "main"
        }
        resource "terraform_data" "main" { input = "main" }
    "#;
    let resource = |name: &str| format!("resource \"terraform_data\" \"{name}\" {{ input = \"{name}\" }}");
    let generated = json!({
        "//": "a comment",
        "variable": { "ssh": { "type": "object({ user = optional(string, \"a\"), text = string })", "default": { "text": "${kept}" } } },
        "locals": [{ "c": { "${local.a}": "${var.port + 1}", "//": 1.5 } }, { "d": "%{ if true }$${x}%{ endif }" }],
        "resource": { "terraform_data": [{ "json": {
            "//": "a comment", "count": "${1 + 1}", "depends_on": ["terraform_data.main"],
            "input": [null, "${count.index}", "${var.ssh}", "${local.c}", "${local.d}"] } }] },
    });
    sealed(|lab| {
        for (tool, instances) in [(Tool::Terraform, 5), (Tool::Tofu, 6)] {
            let project = lab.project(&format!("{tool:?}"), main).using(tool);
            project.write("generated.tf.json", generated.to_string());
            project.write("a_override.tf", "locals { a = \"first\" }\nvariable \"port\" { type = number }");
            project.write("b_override.tf.json", r#"{"locals": {"a": "second"}}"#);
            project.write(
                "override.tf",
                "resource \"terraform_data\" \"main\" {\n count = 2\n input = [local.a, local.b, var.port]\n}",
            );
            project.write("either.tf", resource("tf"));
            project.write("either.tofu", resource("tofu"));
            project.write("only.tofu.json", r#"{"resource": {"terraform_data": {"only": {}}}}"#);
            for ignored in [".hidden.tf", "main.tf~", "#main.tf#", "folder.tf/main.tf", "main.tf.bak"] {
                project.write(ignored, resource("ignored"));
            }
            assert_eq!(compare(&project, &[], &Inputs { tofu: tool == Tool::Tofu, ..inputs(&project) }), instances);
        }
    });
}
