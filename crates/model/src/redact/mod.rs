//! Takes secrets out of events before they are shown or stored: values known to be secret, and text
//! that is shaped like one.

mod blocks;
mod decoded;
mod errors;
mod hints;
mod index;
mod known;
mod labels;
mod looks;
mod names;
mod rules;
mod run;
mod scan;
mod value;

use foldhash::{HashMap, HashSet};
use regex::bytes::{Regex, RegexBuilder};

use blocks::Block;
use known::Known;
pub use looks::is_common;
pub use names::{Secrecy, is_neutral_name, is_secret_name};

use crate::{
    ApiCalls, Attempt, CallOutcome, Diagnostic, Finding, Kind, Outcome, OutputValue, RunInfo, Secret, Source, Target,
    Word,
};

/// What stands in a secret's place.
pub const HIDDEN: &str = "(hidden)";

/// Compiles a constant of ours. Classes such as `\w` are ASCII, which is quicker to compile and to match.
fn ascii_pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("the pattern is a constant")
}

#[derive(Clone, Default)]
pub struct Redactor {
    known: Known,
    /// Those in the middle of printing a secret of several lines. The run's own log is the empty address.
    blocks: HashMap<String, Block>,
    /// Resources whose output Terraform suppressed. Its errors quote the command and the output all the same.
    suppressed: HashSet<String>,
}

impl Redactor {
    /// Hides these values from now on. Returns whether any was new.
    pub fn learn<S: AsRef<str>>(&mut self, secrets: impl IntoIterator<Item = S>) -> bool {
        secrets.into_iter().fold(false, |grew, secret| self.known.learn(secret.as_ref()) | grew)
    }

    /// For a whole text, of any number of lines.
    pub fn text(&self, text: &mut String) {
        errors::hide_unparsed_key(text);
        scan::hide(text, &self.known, &mut Block::None);
    }

    /// For a value whose meaning is known to be no credential, such as a user's name. It stays if it is a common word,
    /// even one that is also a password.
    pub fn field(&self, text: &mut String) {
        if !self.known.has_word(text.trim_matches('"')) {
            self.text(text);
        }
    }

    /// Events must come in order, since a key can span many.
    pub fn event(&mut self, kind: &mut Kind) {
        match kind {
            Kind::Output { address, text } => {
                if text.starts_with("(output suppressed due to ") {
                    self.suppressed.insert(address.to_string());
                }
                self.line(address, text);
            }
            Kind::Log { text } => self.line("", text),
            Kind::Notice { text }
            | Kind::Progress { text: Some(text), .. }
            | Kind::EarlyError { summary: text, .. } => self.text(text),
            Kind::Calls { calls, .. } => self.calls(calls),
            Kind::Finished { id: Some(id), .. } => self.field(id),
            Kind::Began(info) => self.info(info),
            Kind::Diagnostic(diagnostic) => self.diagnostic(diagnostic),
            Kind::Outputs(outputs) => outputs.iter_mut().for_each(|output| self.output(output)),
            Kind::Addresses { addresses, .. } => self.fields(addresses.iter_mut().map(|(_, value)| value)),
            Kind::Target { target, .. } => self.target(target),
            Kind::Endpoint { endpoint, .. } => self.target(&mut endpoint.target),
            Kind::Attempt { attempt, .. } => self.attempt(attempt),
            Kind::Finding { finding, .. } => self.finding(finding),
            _ => {}
        }
    }

    fn all<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        for text in texts {
            self.text(text);
        }
    }

    fn info(&self, info: &mut RunInfo) {
        self.fields(info.command.iter_mut().chain(info.rerun.iter_mut().flat_map(|rerun| &mut rerun.options)));
    }

    fn calls(&self, all: &mut [ApiCalls]) {
        for calls in all {
            self.fields(calls.holders.iter_mut().chain(&mut calls.object));
            match &mut calls.outcome {
                CallOutcome::Pending { status } => self.text(status),
                CallOutcome::Throttled(error) | CallOutcome::Refused(error) => {
                    self.all([&mut error.code, &mut error.message]);
                }
                CallOutcome::Succeeded | CallOutcome::Absent => {}
            }
        }
    }

    fn fields<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        for text in texts {
            self.field(text);
        }
    }

    fn line(&mut self, speaker: &str, text: &mut String) {
        let open = if self.blocks.is_empty() { None } else { self.blocks.remove(speaker) };
        let mut block = open.unwrap_or_default();
        errors::hide_unparsed_key(text);
        scan::hide(text, &self.known, &mut block);
        if block.is_open() {
            self.blocks.insert(speaker.to_owned(), block);
        }
    }

    fn output(&self, OutputValue { name, value }: &mut OutputValue) {
        let Some(value) = value else { return };
        // Every other piece of a value as Terraform shows it is a string. A heredoc is one as a whole.
        let mut strings = value.split('"').skip(1).step_by(2).chain(value.contains("<<").then_some(value.as_str()));
        let secrecy = Secrecy::named(name);
        if strings.any(|text| secrecy.covers_text(text)) {
            HIDDEN.clone_into(value);
        } else if names::is_public_name(name) {
            self.field(value);
        } else {
            self.text(value);
        }
    }

    fn source(&self, source: Option<&mut Source>) {
        self.all(source.and_then(|source| source.text.as_mut()));
    }

    fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        // In a log without addresses, any suppressed provisioner could be the one.
        let suppressed =
            diagnostic.address.as_ref().map_or(!self.suppressed.is_empty(), |it| self.suppressed.contains(it));
        if suppressed {
            errors::hide_command(&mut diagnostic.detail);
        }
        errors::hide_variable_file(diagnostic);
        self.all([&mut diagnostic.summary, &mut diagnostic.detail]);
        self.source(diagnostic.source.as_mut());
        for value in diagnostic.values.iter_mut().chain(diagnostic.excerpt.as_mut().map(|it| &mut it.code)) {
            let mut text = value.expose().to_owned();
            self.text(&mut text);
            *value = Secret::new(text);
        }
    }

    fn target(&self, target: &mut Target) {
        self.fields(target.host.iter_mut().chain(&mut target.one_of).chain(&mut target.user));
        for hop in target.bastion.iter_mut().chain(&mut target.proxy) {
            self.fields(hop.user.iter_mut().chain([&mut hop.host]));
        }
        for value in &mut target.values {
            self.fields(value.value.iter_mut().chain(&mut value.unknown).chain(&mut value.expression));
            self.fields(&mut value.file);
            self.source(value.source.as_mut());
        }
        self.source(target.source.as_mut());
    }

    pub fn attempt(&self, attempt: &mut Attempt) {
        self.fields(attempt.steps.iter_mut().map(|step| &mut step.detail).chain([&mut attempt.host]));
        if let Outcome::Stopped { reason: text } | Outcome::Failed { message: text, .. } = &mut attempt.outcome {
            self.text(text);
        }
    }

    pub fn finding(&self, finding: &mut Finding) {
        self.all(finding.evidence.iter_mut().chain([&mut finding.summary, &mut finding.fix.advice]));
        self.all(&mut finding.fix.snippet);
        self.fields(
            finding.command.iter_mut().filter_map(|word| if let Word::Text(text) = word { Some(text) } else { None }),
        );
        self.source(finding.source.as_mut());
    }
}
