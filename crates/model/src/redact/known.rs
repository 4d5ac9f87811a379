//! Finds values that are known to be secret.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{HIDDEN, is_secret_name};
use crate::pattern;

/// A shorter value is too common to hide: the gaps would give it away, and ruin the text.
const SHORTEST: usize = 4;
/// A value shorter than this is hidden only where it stands as a word of its own.
const DISTINCTIVE: usize = 8;
/// A longer value is a key or a document, which is hidden line by line and by its shape.
const LONGEST_ENCODED: usize = 512;
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

static SHELL_SPECIAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[ !"$&'()*,;<>?\[\\\]^`{|}]"#));

/// A secret's length and salted hash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(usize, u64);

#[derive(Clone, Default)]
pub struct Known {
    values: BTreeSet<String>,
    searcher: Option<AhoCorasick>,
    salt: String,
    hashes_by_length: BTreeMap<usize, BTreeSet<u64>>,
}

fn hash(salt: &str, text: &str) -> u64 {
    let digest = Sha256::new().chain_update(salt).chain_update(text).finalize();
    digest.iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}

/// As Terraform quotes a command.
fn quoted(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

/// What `jsonencode`, `urlencode`, `base64encode`, and a shell's `set -x` and `printf %q` make of a value.
fn encodings(secret: &str) -> Vec<String> {
    let json = quoted(secret).replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
    let url = utf8_percent_encode(secret, URL_ESCAPED).to_string();
    let in_shell_quotes = secret.replace('\'', r"'\''");
    let shell_escaped = SHELL_SPECIAL.replace_all(secret, r"\$0").into_owned();
    let mut all =
        vec![json, in_shell_quotes, shell_escaped, url.replace("%20", "+"), url, BASE64_STANDARD.encode(secret)];
    // Inside a longer text, base64 has one of three alignments.
    let groups = (0..3).filter_map(|skipped| secret.as_bytes().get(skipped..));
    let inner = groups.map(|bytes| BASE64_STANDARD.encode(&bytes[..bytes.len() / 3 * 3]));
    all.extend(inner.filter(|text| text.len() >= DISTINCTIVE));
    all
}

/// The credentials in a secret that is a JSON document, as a secret store's often is. Its other fields, such as a
/// region, are too common to hide.
fn fields(name: &str, value: &Value) -> Vec<String> {
    let has = |text: &str, class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    match value {
        Value::String(text) => {
            let looks_made_up = text.len() >= DISTINCTIVE && classes.into_iter().all(|class| has(text, class));
            if looks_made_up || is_secret_name(name) { spellings(text) } else { Vec::new() }
        }
        Value::Array(items) => items.iter().flat_map(|item| fields(name, item)).collect(),
        Value::Object(members) => members.iter().flat_map(|(name, member)| fields(name, member)).collect(),
        _ => Vec::new(),
    }
}

/// The ways in which a value turns up: whole, a line at a time, encoded, and each of those quoted.
fn spellings(secret: &str) -> Vec<String> {
    let secret = secret.trim();
    // A key's path given in place of the key is a fault to name, not a secret.
    if !secret.contains('\n')
        && (["~/", "./", "../"].iter().any(|start| secret.starts_with(start)) || secret.contains("/.ssh/"))
    {
        return Vec::new();
    }
    if secret.len() < SHORTEST || matches!(secret, "true" | "false" | "null") {
        return Vec::new();
    }
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= DISTINCTIVE && !line.starts_with("-----"));
    let encoded = if secret.len() <= LONGEST_ENCODED { encodings(secret) } else { Vec::new() };
    let document = secret.starts_with('{').then(|| serde_json::from_str(secret).ok()).flatten();
    let own = lines.chain([secret]).map(str::to_owned).chain(encoded).flat_map(|text| [quoted(&text), text]);
    own.chain(document.iter().flat_map(|document| fields("", document))).collect()
}

impl Known {
    pub fn learn<S: AsRef<str>>(&mut self, secrets: impl IntoIterator<Item = S>) -> bool {
        let before = self.values.len();
        self.values.extend(secrets.into_iter().flat_map(|secret| spellings(secret.as_ref())));
        let grew = self.values.len() > before;
        if grew {
            self.searcher = AhoCorasick::new(&self.values).ok();
        }
        grew
    }

    pub fn fingerprints(&self, salt: &str) -> Vec<Fingerprint> {
        // Output comes a line at a time, and each line of a longer value is a spelling of its own.
        let lines = self.values.iter().filter(|value| !value.contains('\n'));
        lines.map(|value| Fingerprint(value.len(), hash(salt, value))).collect()
    }

    pub fn learn_fingerprints(&mut self, salt: &str, fingerprints: Vec<Fingerprint>) {
        salt.clone_into(&mut self.salt);
        for Fingerprint(length, hash) in fingerprints {
            self.hashes_by_length.entry(length).or_default().insert(hash);
        }
    }

    pub fn hide(&self, text: &mut String) {
        let mut found: Vec<Range<usize>> = self
            .searcher
            .iter()
            .flat_map(|searcher| searcher.find_overlapping_iter(text.as_str()))
            .map(|it| it.range())
            .collect();
        for (&length, hashes) in &self.hashes_by_length {
            let windows = text.char_indices().map(|(start, _)| start..start + length);
            found.extend(
                windows
                    .filter(|range| text.get(range.clone()).is_some_and(|it| hashes.contains(&hash(&self.salt, it)))),
            );
        }
        found.retain(|range| {
            range.len() >= DISTINCTIVE
                || !(text[..range.start].ends_with(char::is_alphanumeric)
                    || text[range.end..].starts_with(char::is_alphanumeric))
        });
        if found.is_empty() {
            return;
        }
        found.sort_by_key(|range| range.start);
        let mut kept = String::new();
        let mut from = 0;
        for range in found {
            if range.start >= from {
                kept.extend([&text[from..range.start], HIDDEN]);
            }
            from = from.max(range.end);
        }
        *text = kept + &text[from..];
    }
}
