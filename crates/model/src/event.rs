//! What a run is made of. The JSON form of these types is stored, so it may only grow.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Attempt, Finding, Millis, Secret, Source, Target};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub at: Millis,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Always the first event.
    Began(Box<RunInfo>),
    /// The log has no times, or not for every line, so they are estimates.
    TimesEstimated,
    Version {
        tool: String,
        version: String,
    },
    Phase(Phase),
    Dependencies(Dependencies),
    Refreshing {
        address: String,
    },
    /// A change made outside Terraform.
    Drifted {
        address: String,
        action: Action,
    },
    Planned {
        address: String,
        action: Action,
        reason: Option<String>,
    },
    Started {
        address: String,
        action: Action,
    },
    Finished {
        address: String,
        ok: bool,
        id: Option<String>,
    },
    ProvisionerStarted {
        address: String,
        provisioner: String,
    },
    ProvisionerFinished {
        address: String,
        ok: bool,
    },
    /// One line from a provisioner, with its colours.
    Output {
        address: String,
        text: String,
    },
    Diagnostic(Box<Diagnostic>),
    Summary(Summary),
    Outputs(Vec<OutputValue>),
    /// Any other line: a log message, an unknown message type, or text between the messages.
    Log {
        text: String,
    },
    /// Terraform is waiting for the state lock.
    Locking,
    Interrupted,
    /// The provisioners run on another machine, so a probe from here would test the wrong network.
    Remote,
    /// The target of the resource's nth provisioner or, if that one does not connect, of the next that does.
    Target {
        address: String,
        provisioner: usize,
        target: Box<Target>,
    },
    /// The resource's network addresses, each as attribute and value.
    Addresses {
        address: String,
        addresses: Vec<(String, String)>,
    },
    Attempt {
        address: String,
        attempt: Box<Attempt>,
    },
    /// Opens, updates or, with `resolved_at`, closes a finding. Without an address it is about the whole run.
    Finding {
        address: Option<String>,
        finding: Box<Finding>,
    },
    /// Something that applywatch could not do or see, and why.
    Notice {
        text: String,
    },
    /// Without an exit code when someone else started Terraform.
    Ended {
        exit_code: Option<i32>,
    },
}

impl Kind {
    /// The resource that the event is about.
    pub fn address(&self) -> Option<&str> {
        match self {
            Self::Planned { address, .. }
            | Self::Started { address, .. }
            | Self::Finished { address, .. }
            | Self::ProvisionerStarted { address, .. }
            | Self::ProvisionerFinished { address, .. }
            | Self::Output { address, .. }
            | Self::Target { address, .. }
            | Self::Addresses { address, .. }
            | Self::Attempt { address, .. } => Some(address),
            Self::Finding { address, .. } => address.as_deref(),
            Self::Diagnostic(diagnostic) => diagnostic.address.as_deref(),
            _ => None,
        }
    }
}

/// How applywatch came by the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Mode {
    #[default]
    Ran,
    Watched,
    Loaded,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(export)]
pub struct RunInfo {
    pub mode: Mode,
    /// A short name: the folder's, or the log file's.
    pub project: String,
    /// `apply`, `destroy` or `plan`.
    pub operation: String,
    /// The command line, without variable values.
    pub command: Vec<String>,
    /// The root module's absolute path.
    pub dir: Option<String>,
    pub workspace: Option<String>,
    pub git_commit: Option<String>,
    pub parallelism: Option<usize>,
    pub applywatch_version: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Phase {
    #[default]
    Planning,
    Approval,
    Applying,
}

/// Each resource block, with the blocks that it directly depends on.
pub type Dependencies = Vec<(String, Vec<String>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS, strum::EnumString, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[ts(export)]
pub enum Action {
    Noop,
    Create,
    Read,
    Update,
    Replace,
    Delete,
    Move,
    Import,
    /// Forgotten, but not destroyed.
    Remove,
    /// Any other, such as opening an ephemeral resource or invoking an action.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
    pub source: Option<Source>,
    /// What Terraform says of the variables in the source. The terminal shows it, and nothing keeps it.
    #[serde(skip)]
    pub values: Vec<Secret>,
}

impl Diagnostic {
    /// One that names no resource and no source.
    pub fn new(severity: Severity, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity,
            summary: summary.into(),
            detail: detail.into(),
            address: None,
            source: None,
            values: Vec::new(),
        }
    }
}

/// Terraform's count of changes, after the plan and again after a successful apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Summary {
    /// `plan`, `apply` or `destroy`.
    pub operation: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct OutputValue {
    pub name: String,
    /// As Terraform shows it. Absent when sensitive.
    pub value: Option<String>,
}
