//! What CI systems and Terragrunt put in front of each line.

use std::sync::LazyLock;

use regex::Regex;

use super::time::{Stamp, local};
use crate::pattern;

static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^
        (?: [^\t]+ \t [^\t]+ \t \x{feff}? )?          # the job and the step, from `gh run view`
        \[? (?: (?<full> [0-9]{4}-[0-9-]{5} [T\ ] [0-9:]{8} (?:[.,][0-9]+)? (?:Z|[+-][0-9:]{4,5})? )
              | (?: [A-Z][a-z]{2} \ [\ 0-9][0-9] \ )? (?<time> [0-9]{2}:[0-9]{2}:[0-9]{2} (?:\.[0-9]+)? ) ) \]?
        (?: \ [0-9a-f]{2}[OE] (?:[\ +]|$) | \ | $ )   # GitLab's stream marker",
    )
});
/// `~` stands for any colour codes. Terragrunt's own messages name no program, and keep their prefix.
static TERRAGRUNT: LazyLock<Regex> = LazyLock::new(|| {
    let text = r"^~(?<time>[0-9:]{8}\.[0-9]{3})~ ~(?:STD(?:OUT|ERR) *~ ~(?:\[(?<unit>.*?)\] ~)?[^ ]+:";
    let init = r"|(?:INFO|ERROR) *~ ~(?:\[(?<init>.*?)\] ~)?(?:terraform|tofu)[^ ]*:)(?: (?:\x1b\[0m)?|~$)";
    pattern(&[text, init].concat().replace('~', r"(?:\x1b\[[0-9;]*m)*"))
});
/// GitLab folds its log at these marks.
static SECTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?:\x1b\[0K)*section_(?:start|end):[^\r]*\r?)+"));

#[derive(Default)]
pub struct Prefix<'a> {
    pub stamp: Option<Stamp>,
    /// Empty where Terragrunt ran a single unit.
    pub unit: Option<&'a str>,
}

pub fn strip(line: &str) -> (Prefix<'_>, &str) {
    if let Some(found) = terragrunt(line) {
        return found;
    }
    let (stamp, rest) = timestamp(line).map_or((None, line), |(stamp, rest)| (Some(stamp), rest));
    let rest = SECTION.find(rest).map_or(rest, |mark| &rest[mark.end()..]);
    let (inner, rest) = stamp.and_then(|_| terragrunt(rest)).unwrap_or((Prefix::default(), rest));
    (Prefix { stamp, unit: inner.unit }, rest)
}

fn timestamp(line: &str) -> Option<(Stamp, &str)> {
    let found = TIMESTAMP.captures(line)?;
    let rest = &line[found.get_match().end()..];
    if let Some(full) = found.name("full").map(|it| it.as_str()) {
        let at = full.parse().ok().map(jiff::Timestamp::as_millisecond).or_else(|| local(full.parse().ok()?))?;
        return Some((Stamp::Instant(at), rest));
    }
    // A Jenkins pipeline leaves two spaces after the time. Terraform indents in twos, so an odd space is not its.
    let indent = rest.len() - rest.trim_start_matches(' ').len();
    Some((Stamp::OfDay(found["time"].parse().ok()?), &rest[indent % 2..]))
}

fn terragrunt(line: &str) -> Option<(Prefix<'_>, &str)> {
    let found = TERRAGRUNT.captures(line)?;
    let unit = found.name("unit").or(found.name("init")).map_or("", |it| it.as_str());
    let stamp = found["time"].parse().ok().map(Stamp::OfDay);
    Some((Prefix { stamp, unit: Some(unit) }, &line[found.get_match().end()..]))
}
