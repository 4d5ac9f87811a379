//! Colour codes whose escape character did not survive being saved.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::pattern;

/// What `gh run view`, syslog, an old console or a web page leaves in the escape's place, if anything. Without an
/// escape, `[1m0s elapsed]` and `[5m]` begin like codes.
static CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?<mark>\^\[|#033|[\x{fffd}←␛]|)(?<code>\[[0-9;]*m(?<time>[0-9]+s elapsed|\])?)"));

/// The line with its escapes put back. Terraform's codes begin or end a line; others may be a command's own text.
pub fn restored(text: &str) -> Option<String> {
    let (opening, ends_in_code) = (text.trim_start(), text.ends_with("[0m"));
    if !ends_in_code && !opening.starts_with(['[', '^', '#', '\u{fffd}', '←', '␛']) || text.contains('\x1b') {
        return None;
    }
    let first = CODE.captures(opening).filter(|first| ends_in_code || first.get_match().start() == 0)?;
    let is_marked = !first["mark"].is_empty();
    let restored = CODE.replace_all(text, |found: &Captures| match (&found["mark"], &found["code"]) {
        ("", code) if is_marked || found.name("time").is_some() => code.to_owned(),
        (mark, code) => [if is_marked { "" } else { mark }, "\x1b", code].concat(),
    });
    restored.contains('\x1b').then(|| restored.into_owned())
}
