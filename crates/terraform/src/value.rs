//! Terraform values in their JSON form, and written as Terraform shows them.

use std::fmt::Write;

use serde_json::Value;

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

/// An output's value. `kind` is its type in Terraform's JSON notation, or null if unknown.
pub fn shown(value: &Value, kind: &Value) -> String {
    let mut text = String::new();
    show(&mut text, value, kind, "");
    text
}

fn show(out: &mut String, value: &Value, kind: &Value, indent: &str) {
    let family = kind.as_str().or(kind[0].as_str()).unwrap_or_default();
    // The notation is `["list", ELEMENT]`, `["tuple", [EACH…]]` or `["object", {NAME: EACH…}]`.
    let uniform = matches!(family, "list" | "set" | "map");
    let converted = uniform || value.is_null() && matches!(family, "string" | "number" | "bool");
    let inner = format!("{indent}  ");
    if converted {
        _ = write!(out, "to{family}(");
    }
    match value {
        Value::String(text) if text.contains('\n') => {
            out.push_str(if indent.is_empty() { "<<EOT" } else { "<<-EOT" });
            for line in text.split('\n').chain(["EOT"]) {
                _ = write!(out, "\n{indent}{line}");
            }
        }
        Value::Array(items) if !items.is_empty() => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                _ = write!(out, "\n{inner}");
                show(out, item, if uniform { &kind[1] } else { &kind[1][index] }, &inner);
                out.push(',');
            }
            _ = write!(out, "\n{indent}]");
        }
        Value::Object(fields) if !fields.is_empty() => {
            out.push('{');
            for (name, field) in fields {
                _ = write!(out, "\n{inner}{} = ", Value::from(name.as_str()));
                show(out, field, if uniform { &kind[1] } else { &kind[1][name] }, &inner);
            }
            _ = write!(out, "\n{indent}}}");
        }
        plain => _ = write!(out, "{plain}"),
    }
    if converted {
        out.push(')');
    }
}
