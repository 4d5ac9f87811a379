//! A conclusion about a resource, a provider or a run.

use serde::{Deserialize, Deserializer, Serialize};
use ts_rs::TS;

use crate::{Code, Hop, Millis, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[ts(export)]
pub enum Verdict {
    /// Normal for a booting machine.
    Transient,
    /// The evidence points here, but part of it is unknown.
    Likely,
    /// Waiting cannot fix it, or it has already ended the provisioner.
    Certain,
}

/// A line of the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Source {
    /// Relative to the root module, as Terraform prints it.
    pub file: String,
    pub line: u32,
    /// The line itself, unless it could hold a credential.
    pub text: Option<String>,
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One running provider. Terraform starts a process for each configuration, so two aliases are two providers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Provider {
    /// Such as `aws`.
    pub name: String,
    /// The id of its process, or zero if that is not known.
    pub process: u32,
}

/// What to do about a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Fix {
    /// One paragraph.
    pub advice: String,
    /// Text that the user can paste.
    pub snippet: Option<String>,
}

/// The form in reports, history and exports: the advice, and after a blank line any snippet.
impl std::fmt::Display for Fix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.advice)?;
        self.snippet.iter().try_for_each(|snippet| write!(f, "\n\n{snippet}"))
    }
}

/// Reads either form: the two fields, or the one text.
impl<'de> Deserialize<'de> for Fix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Form {
            Text(String),
            Fields { advice: String, snippet: Option<String> },
        }
        Ok(match Form::deserialize(deserializer)? {
            Form::Fields { advice, snippet } => Self { advice, snippet },
            Form::Text(text) => match text.split_once("\n\n") {
                Some((advice, snippet)) => Self { advice: advice.to_owned(), snippet: Some(snippet.to_owned()) },
                None => Self { advice: text, snippet: None },
            },
        })
    }
}

/// A finding about a kind of hop that only a newer applywatch knows is still shown, without its hop.
fn known_hop<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Hop>, D::Error> {
    Ok(Hop::deserialize(serde_json::Value::deserialize(deserializer)?).ok())
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Finding {
    pub code: Code,
    #[serde(default, deserialize_with = "known_hop")]
    pub hop: Option<Hop>,
    pub verdict: Verdict,
    /// When the user was first told. The fold sets it.
    pub at: Millis,
    pub resolved_at: Option<Millis>,
    /// One sentence. Findings with the same code and summary are shown once, so a cause that many
    /// resources share does not name them. It holds no running time.
    pub summary: String,
    pub evidence: Vec<String>,
    pub fix: Fix,
    pub source: Option<Source>,
    /// Which of the resource's provisioners it is about, counted as they started.
    pub provisioner: Option<usize>,
    /// The provider that it is about. Such a finding is kept with those of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub provider: Option<Provider>,
    /// The command that would make the fix while Terraform retries. Empty if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(skip)]
    pub command: Vec<Word>,
}

/// Equal for findings that are shown as one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CauseKey(Code, Option<Hop>, Verdict, String, Option<Source>);

impl Finding {
    pub fn new(code: Code, verdict: Verdict, summary: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            code,
            hop: None,
            verdict,
            at: 0,
            resolved_at: None,
            summary: summary.into(),
            evidence: Vec::new(),
            fix: Fix { advice: advice.into(), snippet: None },
            source: None,
            provisioner: None,
            provider: None,
            command: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.resolved_at.is_none()
    }

    /// Whether it is about the provider's work on a resource, rather than a provisioner's.
    pub fn is_about_provider(&self) -> bool {
        let is_on_a_provisioners_way = matches!(self.hop, Some(Hop::Proxy | Hop::Bastion | Hop::Target | Hop::Command));
        self.hop.map_or(self.code.is_about_provider(), |_| !is_on_a_provisioners_way)
    }

    /// Whether the two are about the same fault, so that the later replaces the earlier.
    pub fn same_fault(&self, other: &Self) -> bool {
        (self.code, self.hop, self.provisioner, &self.provider)
            == (other.code, other.hop, other.provisioner, &other.provider)
    }

    pub fn cause(&self) -> CauseKey {
        // A failed script's summary does not say which script.
        let script = self.source.clone().filter(|_| self.code == Code::ScriptFailed);
        CauseKey(self.code, self.hop, self.verdict, self.summary.clone(), script)
    }

    /// Greater for the finding to lead with: by verdict, and within one a cause before a symptom.
    pub fn weight(&self) -> impl Ord + use<> {
        let explains = !self.code.is_symptom() && self.code != Code::TimeoutIgnored;
        (self.verdict, explains)
    }
}
