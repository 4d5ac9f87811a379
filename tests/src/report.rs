//! Questions about the JSON that `report` and `check` print, asked as a user's script would ask them.

use std::fmt;
use std::ops::Deref;

use serde_json::Value;

/// Index it like any JSON value. `Display` shows all of it, for assertion messages.
///
/// Methods that return a list fail on an unknown address, so a misspelt one cannot pass for "nothing found".
/// The others are safe to poll with before the resource has appeared.
#[derive(Clone, Debug)]
pub struct Report(pub Value);

impl Report {
    pub fn addresses(&self) -> Vec<&str> {
        strings(&self["resources"], "address")
    }

    #[track_caller]
    pub fn resource(&self, address: &str) -> &Value {
        let Some(resource) = self.find(address) else { panic!("{address} is not in the report\n{self}") };
        resource
    }

    /// The `kind` of each milestone, in order.
    #[track_caller]
    pub fn milestones(&self, address: &str) -> Vec<&str> {
        strings(&self.resource(address)["timeline"], "kind")
    }

    /// The `code` of each of the resource's findings, resolved ones included.
    #[track_caller]
    pub fn codes(&self, address: &str) -> Vec<&str> {
        strings(&self.resource(address)["findings"], "code")
    }

    /// The resource's latest target as `user@host:port`, once all three are known.
    pub fn target(&self, address: &str) -> Option<String> {
        let target = items(&self.find(address)?["targets"]).next_back()?;
        Some(format!("{}@{}:{}", target["user"].as_str()?, target["host"].as_str()?, target["port"]))
    }

    pub fn reached(&self, address: &str, milestone: &str) -> bool {
        self.find(address).is_some_and(|resource| strings(&resource["timeline"], "kind").contains(&milestone))
    }

    /// The resource's latest finding with this code.
    pub fn finding(&self, address: &str, code: &str) -> Option<&Value> {
        items(&self.find(address)?["findings"]).rfind(|finding| finding["code"] == code)
    }

    /// The latest finding with this code about the whole run.
    pub fn run_finding(&self, code: &str) -> Option<&Value> {
        items(&self["findings"]).rfind(|finding| finding["code"] == code)
    }

    /// Every finding: the run's, then each resource's.
    pub fn findings(&self) -> Vec<&Value> {
        let of_resources = items(&self["resources"]).flat_map(|resource| items(&resource["findings"]));
        items(&self["findings"]).chain(of_resources).collect()
    }

    fn find(&self, address: &str) -> Option<&Value> {
        items(&self["resources"]).find(|resource| resource["address"] == address)
    }
}

impl Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn strings<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    items(list).map(|item| item[field].as_str().expect("a string field")).collect()
}
