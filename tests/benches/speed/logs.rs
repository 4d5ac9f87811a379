//! Large logs, made by multiplying the lines of a real apply.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use applywatch_tests::{Lab, Launch};
use jiff::Timestamp;

const KEY: &str = "@KEY@";
const TEXT: &str = "@TEXT@";
/// As many as Terraform's default `-parallelism`.
const AT_ONCE: usize = 10;
const PACKAGES: [&str; 8] =
    ["libssl3", "nginx-core", "python3-yaml", "curl", "containerd", "tzdata", "libc6", "openssh-server"];

/// One line of each type, split at its time.
pub struct Sample(Vec<(String, String, String)>);

impl Sample {
    pub fn record(lab: &Lab) -> Self {
        let main = format!(
            r#"resource "terraform_data" "node" {{
  for_each = toset(["{KEY}"])
  provisioner "local-exec" {{
    command = "echo {TEXT}"
    quiet   = true
  }}
}}"#
        );
        let stream =
            lab.project("sample", &main).terraform(&["apply", "-json", "-auto-approve"]).run().success().stdout;
        let lines = stream.lines().filter(|line| !line.contains("Suppressed")).map(|line| {
            let message: serde_json::Value = serde_json::from_str(line).expect("a JSON line");
            let (before, after) = line.split_once(message["@timestamp"].as_str().expect("a time")).expect("its time");
            (message["type"].as_str().expect("a type").to_owned(), before.to_owned(), after.to_owned())
        });
        Self(lines.collect())
    }

    /// The line of a type, for one resource, without its line break. Of two, the later.
    pub fn line(&self, kind: &str, at: Timestamp, resource: usize, text: &str) -> String {
        let (_, before, after) = self.0.iter().rfind(|line| line.0 == kind).expect("a type in the sample");
        format!("{before}{at:.6}{after}").replace(KEY, &format!("n{resource}")).replace(TEXT, text)
    }

    /// Runs in a row, in which no two lines of output are the same. Returns the file's size.
    pub fn write(&self, path: &Path, runs: usize, resources: usize, lines_each: usize) -> u64 {
        let mut file = BufWriter::new(File::create(path).expect("create a log"));
        let mut micros = Timestamp::now().as_microsecond() - 86_400_000_000;
        let mut noise: u64 = 1;
        let mut put = |kind: &str, resource: usize| {
            noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            micros += i64::try_from(noise >> 52).expect("12 bits");
            let package = PACKAGES[usize::try_from(noise >> 61).expect("3 bits")];
            let text = format!(
                "Unpacking {package} ({}.{}-{:x}) over the installed one ...",
                noise >> 58 & 7,
                noise >> 50 & 63,
                noise >> 26 & 0xff_ffff
            );
            let at = Timestamp::from_microsecond(micros).expect("a recent time");
            writeln!(file, "{}", self.line(kind, at, resource, &text)).expect("write a log");
        };
        for _ in 0..runs {
            put("version", 0);
            (0..resources).for_each(|resource| put("planned_change", resource));
            for first in (0..resources).step_by(AT_ONCE) {
                let progress = std::iter::repeat_n("provision_progress", lines_each);
                for kind in ["apply_start", "provision_start"]
                    .into_iter()
                    .chain(progress)
                    .chain(["provision_complete", "apply_complete"])
                {
                    (first..resources.min(first + AT_ONCE)).for_each(|resource| put(kind, resource));
                }
            }
            put("change_summary", 0);
        }
        file.into_inner().expect("flush a log").metadata().expect("a log's size").len()
    }
}
