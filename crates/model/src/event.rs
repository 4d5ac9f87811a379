//! What a run is made of. The JSON form of these types is stored, so it may only grow.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use ts_rs::TS;

use crate::{ApiCalls, Attempt, Finding, Leftovers, Millis, ProviderTarget, Rerun, Secret, Source, Target};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub at: Millis,
    #[serde(serialize_with = "stored_kind")]
    pub kind: Kind,
}

impl Event {
    /// Reads a stored event. One that has a time and a kind, but that this version does not know, is [`Kind::Unknown`].
    pub fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Untyped {
            at: Millis,
            kind: serde_json::Value,
        }
        serde_json::from_slice(json).or_else(|_| {
            let Untyped { at, kind } = serde_json::from_slice(json)?;
            Ok(Self { at, kind: Kind::Unknown(Box::new(kind)) })
        })
    }
}

fn stored_kind<S: Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    match kind {
        Kind::Unknown(json) => json.serialize(serializer),
        known => known.serialize(serializer),
    }
}

/// A finding is stored with its fix as one text.
fn stored_finding<S: Serializer>(finding: &Finding, serializer: S) -> Result<S::Ok, S::Error> {
    let mut json = serde_json::to_value(finding).map_err(serde::ser::Error::custom)?;
    json["fix"] = finding.fix.to_string().into();
    json.serialize(serializer)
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
        provisioner: ProvisionerKind,
    },
    ProvisionerFinished {
        address: String,
        ok: bool,
    },
    /// How long the script of the resource's latest provisioner sleeps whatever happens, as with `sleep 30`.
    Sleep {
        address: String,
        duration: Millis,
    },
    /// One line from a provisioner, with its colours. Such lines are nearly all of a long run, so they share the address.
    Output {
        address: Arc<str>,
        text: String,
    },
    /// One line on what a running resource is doing or waiting for, such as `instance is pending`. It holds until the
    /// next one, or until the action ends or a provisioner starts.
    Progress {
        address: String,
        text: Option<String>,
    },
    /// When the provider gives up on the resource's running action.
    Deadline {
        address: String,
        at: Option<Millis>,
    },
    /// The API calls of one of the resource's cycles, in place of those recorded before.
    Calls {
        address: String,
        cycle: usize,
        calls: Vec<ApiCalls>,
    },
    /// The summary of an error, as soon as it is known. Its [`Kind::Diagnostic`] replaces it.
    EarlyError {
        address: String,
        summary: String,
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
    /// The endpoint that the resource's provider cannot reach. Attempts at it follow.
    Endpoint {
        address: String,
        endpoint: Box<ProviderTarget>,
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
    /// An attempt of Terraform's that failed as those around it did, late in a long wait. It is only counted.
    AttemptOmitted {
        address: String,
    },
    /// Opens, updates or, with `resolved_at`, closes a finding. Without an address it is about the whole run.
    Finding {
        address: Option<String>,
        #[serde(serialize_with = "stored_finding")]
        finding: Box<Finding>,
    },
    /// Something that applywatch could not do or see, and why.
    Notice {
        text: String,
    },
    /// Comes just before the end of a run that did not succeed.
    Left(Box<Leftovers>),
    /// Without an exit code when someone else started Terraform.
    Ended {
        exit_code: Option<i32>,
    },
    /// An event that a newer applywatch recorded. It is kept as it was, so that an export loses nothing.
    #[serde(skip)]
    Unknown(Box<serde_json::Value>),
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
            | Self::Sleep { address, .. }
            | Self::Progress { address, .. }
            | Self::Deadline { address, .. }
            | Self::Calls { address, .. }
            | Self::EarlyError { address, .. }
            | Self::Target { address, .. }
            | Self::Endpoint { address, .. }
            | Self::Addresses { address, .. }
            | Self::AttemptOmitted { address }
            | Self::Attempt { address, .. } => Some(address),
            Self::Output { address, .. } => Some(address),
            Self::Finding { address, .. } => address.as_deref(),
            Self::Diagnostic(diagnostic) => diagnostic.address.as_deref(),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum ProvisionerKind {
    File,
    LocalExec,
    RemoteExec,
    /// One that old versions of Terraform had, such as `chef`, or a plugin.
    Other(String),
}

impl ProvisionerKind {
    /// Whether it uses a `connection`.
    pub fn connects(&self) -> bool {
        *self != Self::LocalExec
    }

    /// Its name in a configuration.
    pub fn as_str(&self) -> &str {
        match self {
            Self::File => "file",
            Self::LocalExec => "local-exec",
            Self::RemoteExec => "remote-exec",
            Self::Other(name) => name,
        }
    }
}

impl From<&str> for ProvisionerKind {
    fn from(name: &str) -> Self {
        let mut known = [Self::File, Self::LocalExec, Self::RemoteExec].into_iter();
        known.find(|kind| kind.as_str() == name).unwrap_or_else(|| Self::Other(name.to_owned()))
    }
}

impl From<String> for ProvisionerKind {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<ProvisionerKind> for String {
    fn from(kind: ProvisionerKind) -> Self {
        kind.to_string()
    }
}

impl std::fmt::Display for ProvisionerKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

/// What Terraform was asked to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[ts(export)]
pub enum Operation {
    Apply,
    Destroy,
    Plan,
    /// Not recorded, or one that only a newer version knows.
    #[default]
    #[serde(other)]
    Unknown,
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
    /// The repository and the path within it, or else the folder's full path. For a loaded log, the file's name.
    pub project: String,
    pub operation: Operation,
    /// The command line, without variable values.
    pub command: Vec<String>,
    /// The root module's absolute path.
    pub dir: Option<String>,
    pub workspace: Option<String>,
    pub git_commit: Option<String>,
    pub parallelism: Option<usize>,
    pub applywatch_version: String,
    /// Absent if Terraform's own command line was not seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(skip)]
    pub rerun: Option<Rerun>,
}

impl RunInfo {
    /// How many resources Terraform works on at once.
    pub fn slots(&self) -> usize {
        self.parallelism.unwrap_or(10)
    }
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
    #[serde(other)]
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
    /// All the source that Terraform quotes. The terminal shows it, and nothing keeps it.
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

/// Consecutive lines of a configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// The block that they are in, such as `resource "aws_instance" "web"`.
    pub block: Option<String>,
    pub first_line: u32,
    pub code: Secret,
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
            excerpt: None,
        }
    }
}

/// Terraform's count of changes, after the plan and again after a successful apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Summary {
    pub operation: Operation,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct OutputValue {
    pub name: String,
    /// As Terraform shows it. Absent when sensitive.
    pub value: Option<String>,
}
