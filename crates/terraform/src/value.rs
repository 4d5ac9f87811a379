//! Terraform values in their JSON form, and written as Terraform shows them.

use std::fmt::{self, Write};

use serde_json::Value;

/// Bytes of one output. Nobody reads more, and indentation can make a value a hundred times longer.
const SHOWN_LIMIT: usize = 256 << 10;

/// The value itself, where it is stored together with its type.
pub fn untyped(value: &Value) -> &Value {
    let is_type = |it: &Value| it.is_array() || matches!(it.as_str(), Some("string" | "number" | "bool" | "dynamic"));
    match value.as_object() {
        Some(fields) if fields.len() == 2 && is_type(&value["type"]) => fields.get("value").unwrap_or(value),
        _ => value,
    }
}

/// A string as it stands in an instance key.
pub fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace("${", "$${").replace("%{", "%%{")
}

/// An output's value, from its JSON and that of its type.
pub fn shown(value: &str, kind: &str) -> String {
    let parse = |json: &str| (json.len() <= SHOWN_LIMIT).then(|| serde_json::from_str(json).ok())?;
    let mut text = String::new();
    match parse(value).map(|value| show(&mut text, &value, &parse(kind).unwrap_or_default(), "")) {
        Some(Ok(())) => text,
        _ => "(too large or too deeply nested to keep)".into(),
    }
}

fn show(out: &mut String, value: &Value, kind: &Value, indent: &str) -> fmt::Result {
    let family = kind.as_str().or(kind[0].as_str()).unwrap_or_default();
    // The notation is `["list", ELEMENT]`, `["tuple", [EACH…]]` or `["object", {NAME: EACH…}]`.
    let uniform = matches!(family, "list" | "set" | "map");
    let converted = uniform || value.is_null() && matches!(family, "string" | "number" | "bool");
    let inner = format!("{indent}  ");
    if converted {
        write!(out, "to{family}(")?;
    }
    match value {
        Value::String(text) if text.contains('\n') => {
            out.push_str(if indent.is_empty() { "<<EOT" } else { "<<-EOT" });
            text.split('\n').chain(["EOT"]).try_for_each(|line| write!(out, "\n{indent}{line}"))?;
        }
        Value::Array(items) if !items.is_empty() => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                write!(out, "\n{inner}")?;
                show(out, item, if uniform { &kind[1] } else { &kind[1][index] }, &inner)?;
                out.push(',');
            }
            write!(out, "\n{indent}]")?;
        }
        Value::Object(fields) if !fields.is_empty() => {
            out.push('{');
            for (name, field) in fields {
                write!(out, "\n{inner}{} = ", Value::from(name.as_str()))?;
                show(out, field, if uniform { &kind[1] } else { &kind[1][name] }, &inner)?;
            }
            write!(out, "\n{indent}}}")?;
        }
        plain => write!(out, "{plain}")?,
    }
    if converted {
        out.push(')');
    }
    if out.len() > SHOWN_LIMIT { Err(fmt::Error) } else { Ok(()) }
}
