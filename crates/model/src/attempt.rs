//! One try at reaching a host, by Terraform or by a probe.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum By {
    Terraform,
    Probe,
    /// A probe that the user asked for.
    Reprobe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[ts(export)]
pub enum Hop {
    Proxy,
    Bastion,
    Target,
}

/// A rung of the ladder, in the order of climbing. Each hop has its own ladder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
#[ts(export)]
pub enum Stage {
    Address,
    Dns,
    Port,
    /// The peer speaks the connection's protocol.
    Banner,
    /// Key exchange, or TLS.
    Handshake,
    #[strum(serialize = "host key")]
    HostKey,
    Login,
}

/// A rung that was passed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Step {
    pub hop: Hop,
    pub stage: Stage,
    pub at: Millis,
    /// What was seen: the resolved address, the banner, the algorithm. For `HostKey`, the key's SHA-256 fingerprint.
    pub detail: String,
}

/// Why an attempt failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[ts(export)]
pub enum Fault {
    DnsFailed,
    Silent,
    Refused,
    Unreachable,
    WrongProtocol,
    /// Accepted the connection, then said nothing or closed it.
    Stalled,
    AlgorithmMismatch,
    HostKeyMismatch,
    AuthRejected,
    MethodRefused,
    TooManyKeys,
    ForwardingRefused,
    ProxyRefused,
    TlsFailed,
    /// Nothing that the other variants describe; the message is all that is known.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "result", rename_all = "snake_case")]
#[ts(export)]
pub enum Outcome {
    /// Logged in.
    Connected,
    /// Nothing failed, but the probe could not or would not go further than its last step.
    Stopped {
        reason: String,
    },
    Failed {
        hop: Hop,
        stage: Stage,
        fault: Fault,
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Attempt {
    pub by: By,
    pub started_at: Millis,
    pub ended_at: Millis,
    /// The target, without brackets, even when the attempt ended at an earlier hop.
    pub host: String,
    pub port: u16,
    pub steps: Vec<Step>,
    pub outcome: Outcome,
}

impl Attempt {
    /// The step at which a hop passed a stage.
    pub fn step(&self, hop: Hop, stage: Stage) -> Option<&Step> {
        self.steps.iter().find(|step| step.hop == hop && step.stage == stage)
    }

    /// When a hop was seen to be past a stage. Terraform's attempts show no steps, only how they ended.
    pub fn passed(&self, hop: Hop, stage: Stage) -> Option<Millis> {
        let implied = match self.outcome {
            Outcome::Connected => true,
            Outcome::Stopped { .. } => false,
            Outcome::Failed { hop: failed_hop, stage: failed_stage, .. } => (failed_hop, failed_stage) > (hop, stage),
        };
        self.step(hop, stage).map(|step| step.at).or(implied.then_some(self.ended_at))
    }

    pub fn fault(&self) -> Option<(Hop, &Fault)> {
        match &self.outcome {
            Outcome::Failed { hop, fault, .. } => Some((*hop, fault)),
            Outcome::Connected | Outcome::Stopped { .. } => None,
        }
    }

    /// Nothing failed, and the target completed a handshake.
    pub fn reachable(&self) -> bool {
        self.fault().is_none() && self.passed(Hop::Target, Stage::Handshake).is_some()
    }
}
