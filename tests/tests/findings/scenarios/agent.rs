//! An agent with many keys, and one that has gone.

use applywatch_model::Code::{AgentUnavailable, AuthRejected, TooManyAgentKeys};
use applywatch_tests::{Key, Launch, wait_until};

use super::{Group, Table};

pub const CROWDED: Group = Group { codes: &[TooManyAgentKeys], build: crowded };
pub const DEAD: Group = Group { codes: &[AgentUnavailable], build: dead };

fn start(table: &mut Table) -> applywatch_tests::Job {
    let socket = table.lab.path("agent.sock");
    table.set_env("SSH_AUTH_SOCK", &socket.display().to_string());
    let agent = table.lab.command("ssh-agent").args(["-D", "-a"]).arg(&socket).start();
    wait_until("the agent", || agent.stdout().contains("Agent pid"));
    agent
}

fn crowded(table: &mut Table) {
    start(table);
    let mut keys: Vec<_> = (0..7).map(|index| Key::generate(&format!("spare{index}"), &["-t", "ed25519"])).collect();
    keys.push(table.lab.key.clone());
    table.project.command("ssh-add").args(keys.iter().map(|key| &key.path)).run().success();

    table.fault("eighth_key", TooManyAgentKeys, "agent_identity").keyless();
    table.near_miss("by_path", TooManyAgentKeys).keyless().text("agent_identity", &keys[7].path.display().to_string());
    table.near_miss("by_comment", TooManyAgentKeys).keyless().text("agent_identity", "lab");
    let patient = table.sshd(&["MaxAuthTries 10"]);
    table.near_miss("patient_server", TooManyAgentKeys).keyless().port(patient);
    table
        .fault("key_shuts_out_agent", AuthRejected, "does not offer the agent's keys")
        .port(patient)
        .set("private_key", keys[0].hcl());
}

fn dead(table: &mut Table) {
    start(table).stop();
    table.fault("stale_socket", AgentUnavailable, "agent = false");
    table.near_miss("agent_off", AgentUnavailable).set("agent", false);
}
