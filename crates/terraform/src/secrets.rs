//! Collects the values in a state or a plan that must never be shown.

use std::collections::BTreeSet;
use std::fmt;

use applywatch_model::is_secret_name;
use foldhash::HashMap;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::value::untyped;

#[derive(Default)]
pub struct Secrets {
    found: BTreeSet<String>,
    /// A large state repeats a few hundred attribute names a million times.
    secret_names: HashMap<String, bool>,
}

impl Secrets {
    /// Every string and number in the value.
    pub fn add(&mut self, value: &Value) {
        match untyped(value) {
            Value::String(text) if !text.is_empty() => _ = self.found.insert(text.clone()),
            Value::Number(number) => _ = self.found.insert(number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.add(field)),
            _ => {}
        }
    }

    /// What lies at a path of names and indexes. Where the path cannot be followed, as into a set, all that
    /// lies below that point.
    pub fn add_at<'a>(&mut self, mut value: &Value, path: impl IntoIterator<Item = &'a Value>) {
        for step in path {
            value = match (untyped(value), untyped(step)) {
                (Value::Object(fields), Value::String(name)) => fields.get(name).unwrap_or(&Value::Null),
                (Value::Array(items), Value::Number(index)) => {
                    index.as_u64().and_then(|index| items.get(usize::try_from(index).ok()?)).unwrap_or(&Value::Null)
                }
                _ => break,
            };
        }
        self.add(value);
    }

    /// `marks` has the shape of the value, with `true` at its sensitive parts.
    pub fn add_marked(&mut self, value: &Value, marks: &Value) {
        match marks {
            Value::Bool(true) => self.add(value),
            Value::Array(marks) => marks.iter().enumerate().for_each(|(at, mark)| self.add_marked(&value[at], mark)),
            Value::Object(marks) => marks.iter().for_each(|(name, mark)| self.add_marked(&value[name], mark)),
            _ => {}
        }
    }

    /// The value, if its name is a secret's. Lists of blocks are exempt: they describe a secret, such as the
    /// volume it is mounted in, and their own attributes are judged by name.
    pub fn add_if_named(&mut self, name: &str, value: &Value) {
        if self.is_secret(name) && !value[0].is_object() && !value.is_number() {
            self.add(value);
        } else {
            _ = self.deserialize(value);
        }
    }

    /// Attributes, at any depth, that are named like a secret.
    pub fn add_named(&mut self, attributes: &RawValue) {
        // The text is valid JSON, so only nesting past the parser's limit ends the walk early.
        _ = self.deserialize(&mut serde_json::Deserializer::from_str(attributes.get()));
    }

    /// From an object of `NAME: {sensitive, value}`.
    pub fn add_outputs(&mut self, outputs: &Value) {
        for (name, output) in outputs.as_object().into_iter().flatten() {
            if output["sensitive"] == true {
                self.add(&output["value"]);
            } else {
                self.add_if_named(name, &output["value"]);
            }
        }
    }

    pub fn extend(&mut self, secrets: impl IntoIterator<Item = String>) {
        self.found.extend(secrets);
    }

    pub fn into_list(self) -> Vec<String> {
        self.found.into_iter().collect()
    }

    fn is_secret(&mut self, name: &str) -> bool {
        let known = self.secret_names.get(name).copied();
        known.unwrap_or_else(|| *self.secret_names.entry(name.to_owned()).or_insert(is_secret_name(name)))
    }
}

/// Walks JSON without building it, which is what keeps a large state quick to read.
impl<'de> DeserializeSeed<'de> for &mut Secrets {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

impl<'de> Visitor<'de> for &mut Secrets {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut follows_value = false;
        while let Some(Name(name)) = map.next_key()? {
            if name == "type" && follows_value {
                // The type of a wrapped value repeats the attribute names, with words like `string` as their values.
                map.next_value::<serde::de::IgnoredAny>()?;
            } else if self.is_secret(&name) {
                self.add_if_named(&name, &map.next_value()?);
            } else {
                map.next_value_seed(&mut *self)?;
            }
            follows_value = name == "value";
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}
