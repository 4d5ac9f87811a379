//! Faults after the login, and those of `ssh` under `local-exec`.

use applywatch_model::Code::{
    AuthRejected, ConnectionLost, HostKeyMismatch, PackageLock, PortRefused, ScpMissing, ScriptFailed,
    ScriptNotExecutable,
};
use applywatch_tests::{Launch, Tool};

use super::{Group, Scenario, Table};

pub const GROUP: Group =
    Group { codes: &[ScpMissing, ScriptNotExecutable, PackageLock, ConnectionLost, ScriptFailed], build };

impl Scenario {
    fn locally(&mut self, command: &str) -> &mut Self {
        self.provision("local-exec", &format!("command = {command:?}"))
    }
}

fn build(table: &mut Table) {
    table.lab.sh("mkdir noexec; mount -t tmpfs -o noexec lab noexec");
    let mounted = table.sshd(&[]);
    let noexec = table.lab.path("noexec").display().to_string();
    let script_path = format!("{noexec}/terraform_%RAND%.sh");
    table.fault("noexec", ScriptNotExecutable, "script_path").port(mounted).text("script_path", &script_path);
    table
        .near_miss("noexec_elsewhere", ScriptNotExecutable)
        .port(mounted)
        .run(&format!("touch {noexec}/x; {noexec}/x; true"));
    table.fault("inner_126", ScriptFailed, "status 126").run("/etc/passwd");

    let bare = table.sshd(&["SetEnv PATH=/nonexistent"]);
    let no_sftp = table.sshd(&["Subsystem sftp /nonexistent"]);
    let upload = |destination| format!("content = \"x\"\ndestination = \"{destination}\"");
    table.fault("no_scp", ScpMissing, "no scp").port(bare);
    table.fault("no_scp_for_file", ScpMissing, "no scp").port(bare).provision("file", &upload("/tmp/x"));
    table.near_miss("no_sftp", ScpMissing).port(no_sftp);
    table.fault("no_folder", ScriptFailed, "No such file").provision("file", &upload("/nonexistent/deeper/x"));

    package_lock(table);
    // The parent of the session's leader is this connection's sshd.
    let hang_up = "kill -9 $(cut -d' ' -f4 /proc/$(cut -d' ' -f6 /proc/$$/stat)/stat); sleep 5";
    table.fault("killed", ConnectionLost, "without an exit status").run(hang_up);
    table.near_miss("child_killed", ConnectionLost).run("sleep 5 & kill -9 $!");
    table.fault("status", ScriptFailed, "disk is full").run("echo the disk is full; exit 3");
    let continuing = "inline = [\"echo giving up; exit 3\"]\non_failure = continue";
    table.fault("continued", ScriptFailed, "giving up").provision("remote-exec", continuing);
    table.near_miss("no_set_e", ScriptFailed).run("false\ntrue");
    local_ssh(table);
}

fn package_lock(table: &mut Table) {
    table.host.sh("mkdir -p /tmp/held/archives /tmp/free/archives");
    let hold = "import fcntl, signal; f = open('/tmp/held/archives/lock', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); \
                print('held', flush=True); signal.pause()";
    table.host.command(Tool::Python.path()).args(["-c", hold]).start().await_output("held");
    let clean = |folder| format!("apt-get -o Dir::Cache=/tmp/{folder} -o Dir::State=/tmp/{folder} clean");
    table.fault("locked", PackageLock, "cloud-init status --wait").run(&clean("held"));
    table.near_miss("lock_retried", PackageLock).run(&format!("{} || {}", clean("held"), clean("free")));
}

fn local_ssh(table: &mut Table) {
    let (ip, key, closed) = (table.host.ip.clone(), table.lab.key.path.display().to_string(), table.port());
    let ssh = |checks, rest: &str| {
        format!(
            "ssh -o BatchMode=yes -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking={checks} {rest} {ip} true"
        )
    };
    let refused = ssh("no", &format!("-p {closed}"));
    table.fault("ssh_refused", PortRefused, "--wait").locally(&refused);
    table.fault("ssh_without_key", AuthRejected, "Permission denied").locally(&ssh("no", ""));
    table.fault("ssh_strict", HostKeyMismatch, "accept-new").locally(&ssh("yes", ""));
    table.near_miss("ssh_retried", PortRefused).locally(&format!("{refused} || {}", ssh("no", &format!("-i {key}"))));
    table.fault("ssh_then_other", ScriptFailed, "status 4").locally(&format!("{refused}; echo one; echo two; exit 4"));
}
