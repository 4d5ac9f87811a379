//! An instance's provisioners, each with the connection that Terraform will use.

use std::collections::BTreeMap;
use std::sync::Arc;

use applywatch_model::{self as model, Arg, Connection, Secret, Setting, Source};

use super::memory::Site;
use super::{Evaluator, Instance, Scope, Trust};
use crate::Value;
use crate::load::files;
use crate::syntax::{Attribute, Block};
use crate::term::{Data, Term, Type};

#[derive(Clone)]
pub struct ProvisionerConfig {
    pub kind: String,
    pub source: Source,
    /// `on_failure = continue`
    pub continues: bool,
    pub connection: Connection,
    /// The connection's `host`. While unknown, it may say which attribute it stands for.
    pub host: Value,
    pub bastion_host: Value,
    /// A `local-exec` command, where it is known.
    pub command: Option<Secret>,
    /// A `remote-exec` script whose lines end in carriage returns: its path, or `inline`.
    pub crlf_script: Option<(String, Source)>,
    /// The connection's credentials and sensitive values, and what the block itself calls secret, as in its
    /// `environment`. The redactor must learn them before it is recorded.
    pub secrets: Vec<String>,
}

fn type_of(arg: Arg) -> Type {
    match arg {
        Arg::Port | Arg::BastionPort | Arg::ProxyPort => Type::Number,
        Arg::Agent | Arg::Https | Arg::Insecure | Arg::UseNtlm => Type::Bool,
        _ => Type::String,
    }
}

fn setting(attribute: &Attribute, term: &Term, trust: Trust) -> Setting {
    let value = match term.to_text() {
        Ok(text) => model::Value::Known(Secret::new(&*text)),
        Err(_) if term.is_null() => model::Value::Null,
        Err(_) => model::Value::Unknown(term.reason()),
    };
    Setting { value, origin: trust.into(), expression: attribute.shown(), source: Some(attribute.source()) }
}

/// A program is not a script, whatever bytes it holds.
fn has_crlf(script: &[u8]) -> bool {
    script.split(|&byte| byte == b'\n').any(|line| line.ends_with(b"\r")) && !script.contains(&0)
}

impl Evaluator {
    /// Those that run when the instance is created, or destroyed, in order. `None` if its block was not found.
    pub fn provisioners(&self, address: &str, destroying: bool) -> Option<Vec<ProvisionerConfig>> {
        let declared = self.locate(address).map(Arc::unwrap_or_clone);
        let instance = declared.or_else(|| self.locate_removed(address))?;
        Some(self.provisioners_of(instance, destroying))
    }

    pub(super) fn provisioners_of(&self, instance: Instance, destroying: bool) -> Vec<ProvisionerConfig> {
        let instance = Arc::new(Instance { destroying, ..instance });
        let blocks = instance.declared.block.body.blocks("provisioner");
        let due = blocks.filter(|block| block.body.word("when").is_some_and(|when| when == "destroy") == destroying);
        due.map(|block| self.provisioner(&instance, block)).collect()
    }

    fn provisioner(&self, instance: &Arc<Instance>, block: &Block) -> ProvisionerConfig {
        // The provisioner's block overrides the resource's, argument by argument, and so does a null.
        let blocks = || instance.declared.block.body.blocks("connection").chain(block.body.blocks("connection"));
        let attributes = blocks().flat_map(|connection| &connection.body.attributes);
        let merged: BTreeMap<Arg, _> = attributes.filter_map(|it| Some((it.name.parse().ok()?, it))).collect();
        let complete = instance.declared.doubt.is_none();
        let mut config = ProvisionerConfig {
            kind: block.labels.first().cloned().unwrap_or_default(),
            source: block.source(),
            continues: complete && block.body.word("on_failure").is_some_and(|word| word == "continue"),
            connection: Connection { complete, source: blocks().last().map(Block::source), ..Connection::default() },
            host: instance.declared.doubt.as_ref().map_or(Value::Null, Value::unknown),
            bastion_host: instance.declared.doubt.as_ref().map_or(Value::Null, Value::unknown),
            command: None,
            crlf_script: None,
            secrets: self.secrets_of(&block.body.secret_parts(), &Scope::instance(instance)).into_iter().collect(),
        };
        for (arg, attribute) in merged {
            let (term, trust) = self.evaluate(instance, attribute, &type_of(arg));
            match arg {
                Arg::Host => config.host = term.to_value(),
                Arg::BastionHost => config.bastion_host = term.to_value(),
                _ => {}
            }
            let secret = term.to_text().ok().filter(|text| !text.is_empty() && (term.sensitive || arg.is_secret()));
            config.secrets.extend(secret.map(|text| text.to_string()));
            config.connection.settings.insert(arg, setting(attribute, &term, trust));
        }
        match config.kind.as_str() {
            "local-exec" => {
                let command = block.body.attribute("command").map(|it| self.evaluate(instance, it, &Type::String).0);
                config.command = command.and_then(|command| command.to_text().ok()).map(|text| Secret::new(&*text));
            }
            "remote-exec" => {
                config.crlf_script = block.body.attributes.iter().find_map(|it| self.crlf_script(instance, it));
            }
            _ => {}
        }
        config
    }

    fn evaluate(&self, instance: &Arc<Instance>, attribute: &Attribute, to: &Type) -> (Term, Trust) {
        self.isolate(&format!("{} at {}", attribute.name, attribute.span), Site::of(attribute), || {
            instance.declared.body()?;
            self.eval(&attribute.expr, &Scope::instance(instance))?.convert(to, self)
        })
    }

    fn crlf_script(&self, instance: &Arc<Instance>, attribute: &Attribute) -> Option<(String, Source)> {
        let is_inline = attribute.name == "inline";
        if !is_inline && !matches!(attribute.name.as_str(), "script" | "scripts") {
            return None;
        }
        let (term, trust) = self.evaluate(instance, attribute, &Type::Any);
        let items = term.members().unwrap_or(std::slice::from_ref(&term));
        let name = items.iter().filter(|_| trust != Trust::Assumed).find_map(|item| {
            let Data::Text(text) = &item.data else { return None };
            let is_crlf = if is_inline { has_crlf(text.as_bytes()) } else { self.is_crlf_file(text) };
            let is_shown = !is_inline && !term.summary().sensitive;
            is_crlf.then(|| if is_shown { text.to_string() } else { attribute.name.clone() })
        })?;
        // A command can hold a credential in any shape.
        Some((name, if is_inline { attribute.span.source(None) } else { attribute.source() }))
    }

    fn is_crlf_file(&self, path: &str) -> bool {
        let is_crlf = self.remember(format!("the script {path}"), Site::of(&self.config), || {
            Ok(files::bytes(&self.config.dir.join(path)).is_ok_and(|script| has_crlf(&script)).into())
        });
        matches!(is_crlf.data, Data::Bool(true))
    }
}
