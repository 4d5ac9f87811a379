//! The text of an argument or block that may be shown and stored: never one that could spell out a credential.

use applywatch_model::{Source, is_secret_name};

use super::{Attribute, Block, Expr, Span, json};
use crate::term::Data;

/// Longer text is cut.
const SHOWN_CHARS: usize = 200;
/// No path to a key is this long, and every key is longer.
const PATH_BYTES: usize = 100;

/// Whether text that is given as a path could be a key's content.
pub fn could_be_key(path: &str) -> bool {
    path.len() > PATH_BYTES || path.contains('\n')
}

impl Expr {
    /// Whether a literal in it could end up in its value. Paths and keys cannot.
    fn spells_value(&self) -> bool {
        match self {
            Self::Literal(term) => match &term.data {
                Data::Null | Data::Bool(_) => false,
                Data::Text(text) => !text.is_empty(),
                _ => true,
            },
            Self::Name(..) => false,
            Self::Traversal(from, _) => from.spells_value(),
            Self::Call(call) => match call.name.as_str() {
                "file" | "fileexists" | "pathexpand" => self.any_inner(Self::spells_key),
                "lookup" | "element" => call.args.iter().step_by(2).any(Self::spells_value),
                _ => self.any_inner(Self::spells_value),
            },
            _ => self.any_inner(Self::spells_value),
        }
    }

    /// A key's content where its path belongs.
    fn spells_key(&self) -> bool {
        match self {
            Self::Literal(term) => term.to_text().is_ok_and(|text| could_be_key(&text)),
            _ => self.any_inner(Self::spells_key),
        }
    }
}

impl Span {
    pub fn source(&self, text: Option<String>) -> Source {
        let line = u32::try_from(self.file.line(self.range.start)).unwrap_or(u32::MAX);
        Source { file: self.file.name.clone(), line, text }
    }
}

impl Attribute {
    /// The expression on one line.
    pub fn shown(&self) -> Option<String> {
        let text = self.span.text();
        let spells_secret = (is_secret_name(&self.name) && self.expr.spells_value())
            || self.expr.secret_parts().iter().any(|part| part.expr.spells_value());
        // A comment can hold anything, and so can a script or a document.
        let has_comment = text.contains("/*") || (text.contains('\n') && (text.contains('#') || text.contains("//")));
        if has_comment || text.contains("<<") || spells_secret {
            return None;
        }
        let mut chars = text.lines().flat_map(|line| std::iter::once(' ').chain(line.trim().chars())).skip(1);
        let mut shown: String = chars.by_ref().take(SHOWN_CHARS).collect();
        if chars.next().is_some() {
            // Half of a word could be half of a secret, which the redactor would not know.
            shown.truncate(shown.rfind(' ').map_or(0, |space| space + 1));
            shown.push('…');
        }
        Some(shown)
    }

    /// Its text is the argument alone, since the rest of the line may be a comment or another argument.
    pub fn source(&self) -> Source {
        let is_json = json::is_json(&self.span.file.name);
        let name = &self.name;
        self.span
            .source(self.shown().map(|it| if is_json { format!("\"{name}\": {it}") } else { format!("{name} = {it}") }))
    }
}

impl Block {
    /// Its text is the header alone.
    pub fn source(&self) -> Source {
        let labels = self.labels.iter().flat_map(|label| [" \"", label, "\""]);
        let header = std::iter::once(self.kind.as_str()).chain(labels).chain([" {"]);
        self.span.source((!self.is_json()).then(|| header.collect()))
    }
}
