//! One message of the `-json` stream.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use applywatch_model::{Action, Kind, Millis, Summary};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use memchr::memmem::Finder;
use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::payload::{Addressed, Change, Problem, Totals, outputs, verb};
use crate::pattern;

/// Enough for most instance keys, so that an address is allocated once.
const ROOM_AFTER_ESCAPE: usize = 24;
const OUTPUT_ENDING: &str = r#"},"type":"provision_progress"}"#;
const HEARTBEAT_ENDING: &str = r#"},"type":"apply_progress"}"#;

static KEYS: LazyLock<[Finder; 3]> =
    LazyLock::new(|| [r#""@timestamp":"#, r#""hook":{"resource":{"addr":"#, r#""output":"#].map(Finder::new));

pub struct Message {
    pub at: Option<Millis>,
    /// Absent when the message only shows that time has passed.
    pub kind: Option<Kind>,
}

pub enum Parsed {
    Message(Message),
    /// A message that is cut off or malformed. It is not safe to keep as text: it may be the state.
    Broken,
    /// A line of `TF_LOG=json`, or a state, a plan or outputs that a script printed.
    Private,
    Foreign,
}

/// Borrowed unless it holds an escape.
#[derive(Default, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Nearly every line is a hook, so the other payloads stay unparsed until the type asks for them.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow, rename = "@message")]
    message: Option<&'a RawValue>,
    #[serde(rename = "@module")]
    module: Option<Text<'a>>,
    #[serde(rename = "@timestamp")]
    timestamp: Option<Text<'a>>,
    r#type: Option<Text<'a>>,
    hook: Option<Hook<'a>>,
    #[serde(alias = "change", alias = "changes", alias = "diagnostic", alias = "outputs", alias = "invocation")]
    payload: Option<&'a RawValue>,
    terraform: Option<&'a RawValue>,
    tofu: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Hook<'a> {
    #[serde(borrow)]
    resource: Option<Addressed<'a>>,
    /// A verb for a resource; an addressed object for one of Terraform's actions.
    action: Option<&'a RawValue>,
    id_value: Option<String>,
    provisioner: Option<Text<'a>>,
    #[serde(alias = "message")]
    output: Option<String>,
}

fn from<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Provisioner output is nearly all of a long stream, and most of each such line repeats the address. Picking out
/// the time, resource and text is several times as fast as parsing it. A key with its bare quotes cannot occur inside a
/// string. The resource is left as it is written, for [`address_of`].
#[inline]
pub fn provisioner_output(line: &str) -> Option<(Millis, &str, String)> {
    let [time, address, output] = &*KEYS;
    let (time, rest) = leading_string(split_at(time, line.strip_suffix(OUTPUT_ENDING)?)?.1)?;
    let (resource, rest) = split_at(output, split_at(address, rest)?.1)?;
    Some((instant(&time)?, resource, leading_string(rest)?.0.into_owned()))
}

pub fn address_of(resource: &str) -> Option<Arc<str>> {
    Some(leading_string(resource)?.0.into())
}

/// The time of a `Still creating...`, of which a slow apply mostly consists.
fn heartbeat(line: &str) -> Option<Millis> {
    instant(&leading_string(split_at(&KEYS[0], line.strip_suffix(HEARTBEAT_ENDING)?)?.1)?.0)
}

/// Whether the line is read without being parsed.
pub fn is_picked_out(line: &str) -> bool {
    line.ends_with(OUTPUT_ENDING) || line.ends_with(HEARTBEAT_ENDING)
}

/// What comes before a key, and after it.
#[inline]
fn split_at<'a>(key: &Finder, json: &'a str) -> Option<(&'a str, &'a str)> {
    let start = key.find(json.as_bytes())?;
    Some((&json[..start], &json[start + key.needle().len()..]))
}

/// The JSON string that `json` begins with, and what follows it. Unlike `serde_json`, it copies the text once at most.
/// Nothing for a string with a malformed escape, or with one of half a surrogate pair, which Terraform never writes.
fn leading_string(json: &str) -> Option<(Cow<'_, str>, &str)> {
    let (mut rest, mut text) = (json.strip_prefix('"')?, String::new());
    loop {
        let (plain, marked) = rest.split_at(memchr::memchr2(b'"', b'\\', rest.as_bytes())?);
        if let Some(after) = marked.strip_prefix('"') {
            return Some((if text.is_empty() { plain.into() } else { (text + plain).into() }, after));
        }
        let (escaped, length) = match marked.as_bytes().get(1)? {
            &byte @ (b'"' | b'\\' | b'/') => (byte.into(), 2),
            b'b' => ('\x08', 2),
            b'f' => ('\x0c', 2),
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            b'u' => {
                let digits = marked.get(2..6).filter(|digits| !digits.starts_with('+'))?;
                (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, 6)
            }
            _ => return None,
        };
        if text.is_empty() {
            text.reserve(plain.len() + ROOM_AFTER_ESCAPE);
        }
        text.push_str(plain);
        text.push(escaped);
        rest = &marked[length..];
    }
}

fn instant(text: &str) -> Option<Millis> {
    usual_instant(text.as_bytes()).or_else(|| text.parse().ok().map(Timestamp::as_millisecond))
}

/// Reads the one form that Terraform writes, `2026-01-02T03:04:05.678901` and a zone, several times as fast as a
/// parser of every form.
fn usual_instant(text: &[u8]) -> Option<Millis> {
    const FORM: &[u8; 26] = b"0000-00-00T00:00:00.000000";
    let has_form = |text: &[u8], form: &[u8]| {
        let fits = |(&byte, &wanted): (&u8, &u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
        text.len() == form.len() && text.iter().zip(form).fold(true, |all, pair| all & fits(pair))
    };
    let number = |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'));
    let pair = |text: &[u8], at: usize| (text[at] - b'0').cast_signed() * 10 + (text[at + 1] - b'0').cast_signed();
    let (time, zone) = text.split_first_chunk::<26>().filter(|(time, _)| has_form(*time, FORM))?;
    let minutes_ahead = match zone {
        b"Z" => 0,
        [sign @ (b'+' | b'-'), zone @ ..] if has_form(zone, b"00:00") && pair(zone, 3) < 60 => {
            (i32::from(pair(zone, 0)) * 60 + i32::from(pair(zone, 3))) * if *sign == b'+' { 1 } else { -1 }
        }
        _ => return None,
    };
    let [month, day, hour, minute, second] = [5, 8, 11, 14, 17].map(|at| pair(time, at));
    let civil = DateTime::new(number(&time[..4]), month, day, hour, minute, second, 0).ok()?;
    let whole_second = Offset::from_seconds(minutes_ahead * 60).ok()?.to_timestamp(civil).ok()?;
    Some(whole_second.as_second() * 1000 + Millis::from(number(&time[20..23])))
}

pub fn parse(line: &str) -> Parsed {
    if let Some((at, resource, text)) = provisioner_output(line)
        && let Some(address) = address_of(resource)
    {
        Parsed::Message(Message { at: Some(at), kind: Some(Kind::Output { address, text }) })
    } else if let Some(at) = heartbeat(line) {
        Parsed::Message(Message { at: Some(at), kind: None })
    } else {
        parse_whole(line)
    }
}

fn parse_whole(line: &str) -> Parsed {
    static DOCUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(terraform_version|sensitive)": ?["tf]"#));
    let foreign = || if DOCUMENT.is_match(line) { Parsed::Private } else { Parsed::Foreign };
    let Ok(mut envelope) = serde_json::from_str::<Envelope>(line) else {
        return if line.starts_with("{\"@") || line.contains("\"@message\":") { Parsed::Broken } else { foreign() };
    };
    let is_ui = envelope.module.as_ref().is_none_or(|module| matches!(&*module.0, "terraform.ui" | "tofu.ui"));
    let Some(Text(name)) = envelope.r#type.take().filter(|_| is_ui) else {
        return if envelope.message.is_some() { Parsed::Private } else { foreign() };
    };
    let at = envelope.timestamp.as_ref().and_then(|text| instant(&text.0));
    let kind = match &*name {
        "apply_progress" | "ephemeral_op_progress" | "refresh_complete" => None,
        "outputs" => from(envelope.payload).map_or_else(|| headline(&envelope), outputs),
        name => {
            let known = envelope.hook.take().map_or_else(|| general(name, &envelope), |it| hook(name, it));
            let Some(kind) = known.or_else(|| headline(&envelope)) else { return foreign() };
            Some(kind)
        }
    };
    Parsed::Message(Message { at, kind })
}

fn headline(envelope: &Envelope) -> Option<Kind> {
    let text: String = from(envelope.message)?;
    Some(announcement(text.trim()).unwrap_or_else(|| Kind::Log { text: text.trim().to_owned() }))
}

/// The sentences that mean the same in a `log` message and in human output.
pub fn announcement(text: &str) -> Option<Kind> {
    let starts = |openings: &[&str]| openings.iter().any(|opening| text.starts_with(opening));
    if starts(&["Interrupt received", "Two interrupts received"]) {
        Some(Kind::Interrupted)
    } else if starts(&["Acquiring state lock"]) {
        Some(Kind::Locking)
    } else if starts(&["Running apply in ", "Running plan in "]) && text.contains("Output will stream here") {
        Some(Kind::Remote)
    } else {
        None
    }
}

fn hook(name: &str, hook: Hook) -> Option<Kind> {
    let address = hook.resource.or_else(|| from(hook.action))?.addr.into_owned();
    Some(match name {
        "provision_progress" | "action_progress" => Kind::Output { address: address.into(), text: hook.output? },
        "provision_start" => Kind::ProvisionerStarted { address, provisioner: (*hook.provisioner?.0).into() },
        "provision_complete" => Kind::ProvisionerFinished { address, ok: true },
        "provision_errored" => Kind::ProvisionerFinished { address, ok: false },
        "refresh_start" => Kind::Refreshing { address },
        "apply_start" => Kind::Started { address, action: verb(&from::<Text>(hook.action)?.0) },
        "ephemeral_op_start" | "ephemeral_action_started" | "action_start" => {
            Kind::Started { address, action: Action::Other }
        }
        "apply_complete" | "ephemeral_op_complete" | "ephemeral_action_complete" | "action_complete" => {
            Kind::Finished { address, ok: true, id: hook.id_value.filter(|id| !id.is_empty()) }
        }
        "apply_errored" | "ephemeral_op_errored" | "action_errored" => Kind::Finished { address, ok: false, id: None },
        _ => return None,
    })
}

fn general(name: &str, envelope: &Envelope) -> Option<Kind> {
    Some(match name {
        "version" => {
            let tool = if envelope.tofu.is_some() { "tofu" } else { "terraform" };
            Kind::Version { tool: tool.into(), version: from(envelope.tofu.or(envelope.terraform))? }
        }
        "planned_change" | "planned_action_invocation" => from::<Change>(envelope.payload)?.planned(),
        "resource_drift" => from::<Change>(envelope.payload)?.drifted(),
        "change_summary" => {
            let Totals { operation } = from(envelope.payload)?;
            Kind::Summary(Summary { operation, text: from(envelope.message).unwrap_or_default() })
        }
        "diagnostic" => Kind::Diagnostic(Box::new(from::<Problem>(envelope.payload)?.into())),
        "state_lock_acquire" => Kind::Locking,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_form_of_a_time_is_read_as_any_other_is() {
        let times = ["1999-12-31T23:59:59.999999", "2028-02-29T00:00:00.000900", "2026-07-08T09:10:11.121314"];
        let odd = ["2027-02-29T00:00:00.000000", "2026-07-08T24:10:11.121314", "2026-07-08T09:10:1x.121314", "2026"];
        for time in times.into_iter().chain(odd) {
            for zone in ["Z", "+00:00", "+05:45", "-08:00", "-00:30", "+99:00", "+01:75", "+1:000", ""] {
                let text = format!("{time}{zone}");
                assert_eq!(usual_instant(text.as_bytes()), text.parse().ok().map(Timestamp::as_millisecond), "{text}");
            }
        }
        assert_eq!(instant("1970-01-01T01:00:02.5+0100"), Some(2500));
    }

    #[test]
    fn picking_out_a_line_of_output_agrees_with_parsing_it() {
        let pieces = [
            "",
            "web",
            "é",
            r#"\""#,
            r"\\",
            r"\/",
            r"\b\f\n\r\t",
            r"\u001b",
            r"\u003C",
            r"\ud83d\ude00",
            r"\ud83d",
            r"\u+123",
            r"\u12é",
            r"\x",
            r#"\"output\":"#,
        ];
        let read = |parsed| if let Parsed::Message(Message { at, kind }) = parsed { Some((at, kind)) } else { None };
        for text in pieces.iter().flat_map(|first| pieces.map(|second| format!("{first}{second}"))) {
            let hook = format!(r#"{{"resource":{{"addr":"a.b[\"{text}\"]"}},"output":"{text}"}}"#);
            let line = format!(r#"{{"@timestamp":"2026-01-02T03:04:05Z","hook":{hook},"type":"provision_progress"}}"#);
            let whole = read(parse_whole(&line));
            assert_eq!(provisioner_output(&line).is_some(), whole.is_some() && !text.contains("ud83d"), "{line}");
            assert_eq!(read(parse(&line)), whole, "{line}");
        }
        let line = r#"{"@timestamp":"2026-01-02T03:04:05Z","hook":{"elapsed_seconds":10},"type":"apply_progress"}"#;
        assert_eq!(read(parse_whole(line)), Some((heartbeat(line), None)));
    }
}
