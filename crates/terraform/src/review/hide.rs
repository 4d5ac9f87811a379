//! Keeps secrets out of a review. Terraform marks a secret where it was put, but not where a provider copied it.

use std::collections::HashSet;

use applywatch_model::{HIDDEN, Redactor, is_secret_name};
use serde_json::Value;

pub struct Hider {
    /// Whole values, including those too short for the redactor to look for inside other text.
    exact: HashSet<String>,
    redactor: Redactor,
}

impl Hider {
    pub fn new(values: Vec<String>) -> Self {
        let mut redactor = Redactor::default();
        redactor.learn(&values);
        Self { exact: values.into_iter().collect(), redactor }
    }

    pub fn is_whole(&self, value: &Value) -> bool {
        value.as_str().is_some_and(|text| self.exact.contains(text))
    }

    /// The text without the secrets inside it, or nothing if all of it is secret.
    pub fn clean(&self, text: &str) -> Option<String> {
        let mut clean = text.to_owned();
        self.redactor.text(&mut clean);
        (clean != HIDDEN && !self.exact.contains(text)).then_some(clean)
    }
}

/// The name that says whether a member of an object is secret: in `{name = "DB_PASSWORD", value = "…"}`, the sibling's.
pub fn label<'a>(object: &'a Value, key: &'a str) -> &'a str {
    let sibling = || object["name"].as_str().or_else(|| object["key"].as_str());
    if key == "value" { sibling().unwrap_or(key) } else { key }
}

/// Whether a value is secret as a whole, by Terraform's mark or by its name.
pub fn is_secret(name: &str, value: &Value, mark: &Value) -> bool {
    *mark == true || !matches!(value, Value::Null | Value::Bool(_) | Value::Number(_)) && is_secret_name(name)
}
