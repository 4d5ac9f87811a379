//! What watching adds to Terraform's own time.

use std::time::Duration;

use applywatch_tests::{APPLY, Lab, Project, connection};

use crate::measure::{median, ms, time};
use crate::table::Table;

const HOSTS: usize = 40;

pub fn rows(lab: &Lab, table: &mut Table) {
    let project = lab.project("version", "");
    let pair = |_| (time(&mut project.terraform(&["version"])), time(&mut project.applywatch(&["version"])));
    let times: Vec<_> = (0..101).map(pair).collect();
    let (plain, watched) = (median(times.iter().map(|pair| pair.0)), median(times.iter().map(|pair| pair.1)));
    let added = watched.saturating_sub(plain);
    table.row(
        "`version`, handed through",
        format!("{} added", ms(added)),
        ms(plain),
        "under 5 ms added",
        added < Duration::from_millis(5),
    );

    let hosts: Vec<_> = (0..HOSTS).map(|n| lab.host(&format!("h{n}"))).collect();
    let _servers: Vec<_> = hosts.iter().map(|host| host.sshd().start()).collect();
    let addresses: Vec<_> = hosts.iter().map(|host| host.ip.as_str()).collect();
    let fleet = format!(
        r#"resource "terraform_data" "web" {{
  for_each = toset({addresses:?})
  input    = each.key
  {}
  provisioner "file" {{
    content     = "setting"
    destination = "/tmp/setting"
  }}
  provisioner "remote-exec" {{
    inline = ["cat /tmp/setting", "sleep 1"]
  }}
}}"#,
        connection("", &[("host", "self.output")])
    );
    compare(table, "A healthy apply of 40 hosts", &lab.project("fleet", &fleet), 7);

    let trivial = "resource \"terraform_data\" \"item\" {\n  count = 1000\n  input = count.index\n}\n";
    compare(table, "A CPU-bound apply of 1,000 trivial resources", &lab.project("trivial", trivial), 11);
}

/// Plain and watched applies take turns, so that a change in the machine's speed falls on both.
fn compare(table: &mut Table, what: &str, project: &Project, pairs: usize) {
    let afresh = |mut command| {
        let _ = std::fs::remove_file(project.dir.join("terraform.tfstate"));
        time(&mut command)
    };
    let times: Vec<_> =
        (0..pairs).map(|_| (afresh(project.terraform(APPLY)), afresh(project.applywatch(APPLY)))).collect();
    let added =
        median(times.iter().map(|(plain, watched)| (watched.as_secs_f64() / plain.as_secs_f64() - 1.0) * 100.0));
    table.row(
        what,
        format!("{added:+.1}%"),
        ms(median(times.iter().map(|pair| pair.0))),
        "at most 3% added",
        added <= 3.0,
    );
}
