//! A command's output as plain lines, and which of them are errors.

use std::sync::LazyLock;

use applywatch_model::pattern;
use regex::Regex;

use super::ansible;
use super::messages::{self, Found, Role};

/// No message is recognised further into a line than this.
const READ_BYTES: usize = 2000;
/// Evidence is cut to this length.
const QUOTED_BYTES: usize = 400;
/// An error that ended a command is within this many lines of its end.
const JOINED_LINES: usize = 6;
const SUPPRESSED: &str = "(output suppressed due to ";

/// What a full-screen program writes between its words: moves of the cursor, and frames in either character set.
static DRAWING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[HCdG]|\x1b\(0.*?(?:\x1b\(B|$)|\x0e[^\x0f]*\x0f|[\u{2500}-\u{259f}]+|\t"));
/// Lines that come after an error, or between errors, and add nothing.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^\+|^PLAY RECAP|^NO MORE HOSTS LEFT|: ok=[0-9]+ +changed=|^to retry, use: |^% Total +% Received|^Dload +Upload",
        r"|--:--:-- +[0-9.kM]+$|^At (?:line|.*\.ps1):[0-9]+ char:|^operable program or batch file|^Connection to [^ ]+ closed\.$",
        r"|^tar(?: \(child\))?: (?:Child returned status|Error is not recoverable|Exiting with failure)|env: use -\[v\]S",
        r"|^(?:Succeeded|Failed): +[0-9]+(?: \(.*\))?$|^Total (?:states run|run time):|^Summary for [^ ]+$|^Changes:$|^-{4,}$",
        r"|^(?:Memory : .* RSS|Started: .* ago$|State +: .*, pid: [0-9]+$)",
        r"|^Is the server running on|^E: Unable to lock|^N: Be aware that removing the lock|^make(?:\[[0-9]+\])?: \*\*\* \[.*Error [0-9]+$"
    ))
});
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)(?:^|[ \[(])(?:error|fatal|fail|failed|failure|denied|refused|cannot|can't|unable to|could not|couldn't",
        r"|not found|no such|invalid|timed out|unexpected|not in gzip format|does not look like|unmet dependencies)(?:\.?$|\.?[ :\])!,])",
        r"|^E: |[a-z](?:Error|Exception):(?: |$)|^Result: False$|^curl: \(|^npm ERR!|^panic: "
    ))
});
/// Words that an error may have, and so may a line that reports none.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)\b(?:errors|exception|traceback|aborted|aborting|forbidden|unauthori[sz]ed|unreachable|unavailable|unknown",
        r"|unrecogni[sz]ed|unsupported|illegal|malformed|missing|mismatch|conflict|expired|exceeded|insufficient|incorrect",
        r"|must|only supports|(?:is|are) required|already (?:exists|in use)|in use|bad|too (?:many|long|old|large)|segmentation fault",
        r"|(?:is|are|was|were|does|do|did|has|have)(?: not|n't)|not (?:allowed|permitted|supported|valid|a|an|set|defined))\b",
        r"|: no [a-z]+ |^no [a-z ]+ (?:found|available)|error[:\]]"
    ))
});
static USAGE_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^--?[A-Za-z]|^[Uu]sage:|\[-[A-Za-z-]|[a-z]\](?: [a-z]+)?(?: \.\.\.)?$|--help"));
/// Lines that have an error's words, and report none.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)warn|^[WN]: |^debconf: |^dpkg-preconfigure: |^(?:TASK|PLAY|RUNNING HANDLER) \[|^(?:ok|changed|skipping): ",
        r"|(?:^| )(?:0|no|without) (?:errors?|fail)|(?:errors?|failed|failures?)[=:] ?0|ignor|skipping|^checking |^rm: cannot remove"
    ))
});

/// One line as a terminal would show it, without colours or a dialog's frame.
pub fn plain(line: &str) -> String {
    if !line.contains(|it: char| it.is_control() || !it.is_ascii()) {
        return line.trim().to_owned();
    }
    // A carriage return inside a shell's complaint is the evidence. Any other starts the line again.
    let line = line.trim_end().replace("\r:", "\\r':");
    let line = DRAWING.replace_all(line.rsplit('\r').next().unwrap_or_default(), " ");
    anstream::adapter::strip_str(&line).to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The lines that say something.
pub fn read<'a>(raw: impl Iterator<Item = &'a str>) -> Vec<String> {
    let lines = raw.map(plain).filter(|it| !it.is_empty() && !is_suppressed(it) && !is_noise(it));
    let cut = |mut line: String| {
        line.truncate(line.floor_char_boundary(READ_BYTES));
        line
    };
    let is_bracket = |line: &String| line.chars().all(|it| "{}[],".contains(it));
    let mut lines: Vec<String> =
        ansible::condense(lines.collect()).into_iter().filter(|it| !is_bracket(it)).map(cut).collect();
    lines.truncate(end_without_usage(&lines));
    lines
}

/// Where the lines end without a usage text that they close with. Its first line stays.
fn end_without_usage(lines: &[String]) -> usize {
    let is_usage = |line: &String| line.starts_with("usage:") || line.starts_with("Usage:");
    let Some(first) = lines.iter().position(is_usage) else { return lines.len() };
    let is_help = |line: &String| is_usage(line) || line.starts_with('-') || !is_error(line);
    // Its wrapped lines and headings may look like anything, but it ends in an option or an argument.
    let is_prompt = |line: &str| messages::find(line, |role| role == Role::Prompt).is_some();
    let ends_as_help = lines.last().is_some_and(|it| USAGE_END.is_match(it) && !is_prompt(it));
    if ends_as_help && lines[first..].iter().all(is_help) { first + 1 } else { lines.len() }
}

/// Joins the halves of a known error among the last lines. A saved log may have wrapped it, and Terraform ends a line
/// wherever the output pauses, even inside a word.
pub fn join_split_errors(lines: &mut Vec<String>) {
    let mut last = lines.split_off(lines.len().saturating_sub(JOINED_LINES));
    last.dedup_by(|second, first| {
        if known_error(first).is_some() || known_error(second).is_some() {
            return false;
        }
        let mut joined = [" ", ""].into_iter().map(|gap| format!("{first}{gap}{second}"));
        let Some(whole) = joined.find(|it| known_error(it).is_some()) else { return false };
        *first = whole;
        true
    });
    lines.append(&mut last);
}

/// Whether the point of this error is in the next line. Salt gives its reason after its result.
pub fn introduces_error(line: &str) -> bool {
    (line.ends_with(':') && is_error(line)) || line == "Result: False"
}

pub fn is_noise(line: &str) -> bool {
    NOISE.is_match(line)
}

pub fn is_suppressed(line: &str) -> bool {
    line.starts_with(SUPPRESSED)
}

/// Whether it is the last line that Terraform prints itself before the command's own.
pub fn is_preamble(line: &str) -> bool {
    line == "Connected!" || line.starts_with("Executing: [") || line.starts_with("local-exec: Executing: Suppressed")
}

/// A line cut at a space, since half of a word could be half of a secret that is learned later.
pub fn shortened(line: &str, bytes: usize) -> String {
    if line.len() <= bytes {
        return line.to_owned();
    }
    let start = &line[..line.floor_char_boundary(bytes)];
    format!("{}…", &start[..start.rfind(' ').map_or(0, |space| space + 1)])
}

pub fn quoted(line: &str) -> String {
    shortened(line, QUOTED_BYTES)
}

pub fn hint(line: &str) -> Option<Found<'_>> {
    messages::find(line, |role| role == Role::Hint)
}

/// An error that has a code of its own. `source: not found` is bash's syntax under `sh`, and no missing program.
pub fn known_error(line: &str) -> Option<Found<'_>> {
    let found = messages::find(line, |role| matches!(role, Role::Error(_)))?;
    let is_syntax = found.message.code == applywatch_model::Code::CommandNotFound && hint(line).is_some();
    (!is_syntax).then_some(found)
}

pub fn is_error(line: &str) -> bool {
    ansible::is_failure(line)
        || (ERROR.is_match(line) && !HARMLESS.is_match(line))
        || known_error(line).is_some()
        || hint(line).is_some()
}

/// For a command that has failed, or whose output someone has pasted. One that is running prints such words in vain.
pub fn may_be_error(line: &str) -> bool {
    is_error(line) || COMPLAINT.is_match(line) && !HARMLESS.is_match(line)
}

/// Whether a full-screen program has taken over the terminal, and drew the last line.
pub fn fills_screen<'a>(raw: impl DoubleEndedIterator<Item = &'a str> + Clone) -> bool {
    let last = |line: &str, codes: [&str; 2]| codes.iter().filter_map(|code| line.rfind(code)).max();
    let switch = raw.clone().rev().find_map(|line| {
        let (on, off) = (last(line, ["\x1b[?1049h", "\x1b[?47h"]), last(line, ["\x1b[?1049l", "\x1b[?47l"]));
        on.or(off).map(|_| on > off)
    });
    switch == Some(true) && raw.last().is_some_and(|line| line.contains('\x1b'))
}
