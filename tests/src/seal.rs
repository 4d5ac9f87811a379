//! Moves one test into network, mount and process namespaces of its own.

use std::process::{Command, Stdio};
use std::{env, thread};

use crate::lab::Lab;
use crate::tool;

const INSIDE: &str = "APPLYWATCH_LAB_INSIDE";
/// Ends a test that hangs somewhere other than in one of the lab's own waits.
const LIMIT_SECONDS: &str = "420";

/// Runs `scenario` in a fresh lab. Make this call the whole body of a `#[test]`.
///
/// The test binary is started again under `unshare` for just the calling test, so the scenario itself is
/// inside: its sockets, and library code that it calls, see the lab's network. That needs root, or `sudo`.
pub fn sealed(scenario: impl FnOnce(&Lab)) {
    if let Some(lab) = entered() {
        return scenario(&lab);
    }
    let current = thread::current();
    let test = current.name().expect("the test harness names a test's thread after the test");
    let output = reenter_under(&["timeout", "--foreground", "--signal=KILL", LIMIT_SECONDS])
        .args(["--exact", test, "--include-ignored", "--nocapture"])
        .stdin(Stdio::null())
        .output()
        .expect("start unshare");
    let stdout = String::from_utf8_lossy(&output.stdout);
    let (said, verdict) = stdout.rsplit_once("test result: ").unwrap_or((&stdout, ""));
    println!("{said}{}", String::from_utf8_lossy(&output.stderr));
    assert!(verdict.starts_with("ok. 1 passed"), "{test} failed in the lab ({})", output.status);
}

/// Builds the lab, if this process was started by [`reenter`]. Call it once.
pub fn entered() -> Option<Lab> {
    env::var_os(INSIDE).map(|_| Lab::build())
}

/// This program again, in fresh namespaces and with no time limit. For programs that are not tests.
pub fn reenter() -> Command {
    reenter_under(&[])
}

fn reenter_under(wrapper: &[&str]) -> Command {
    let mut command = Command::new("env");
    if !nix::unistd::geteuid().is_root() {
        command.args(["sudo", "--non-interactive", "--preserve-env", "env"]);
    }
    command
        .arg(format!("{INSIDE}=1"))
        .arg(format!("{}={}", tool::FOLDER_VARIABLE, tool::folder().display()))
        .args(wrapper)
        .args(["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"])
        // The shell stays as process 1 to reap orphans. A caller's ignored signals must not reach Terraform.
        .args(["sh", "-c", r#"env --default-signal "$@"; exit $?"#, "init"])
        .arg(env::current_exe().expect("this program's path"));
    command
}
