//! Reading values with the leniency of a provider's schema.

use applywatch_config::Value;

pub trait Items {
    /// The elements of a list, or the value alone. Nothing for one that is unset.
    fn items(&self) -> &[Value];
    /// Known text that is not empty.
    fn text(&self) -> Option<String>;
    /// Null or empty: the state writes an unset argument either way.
    fn is_unset(&self) -> bool;
    fn is_wholly_known(&self) -> bool;
    /// A boolean with its default. `None` if it is unknown.
    fn flag(&self, default: bool) -> Option<bool>;
    /// Whether the value is this word, in any case. `None` if it is unknown.
    fn is(&self, word: &str) -> Option<bool>;
}

impl Items for Value {
    fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ if self.is_unset() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    fn text(&self) -> Option<String> {
        self.to_text().filter(|text| !text.is_empty())
    }

    fn is_unset(&self) -> bool {
        self.is_null() || self.as_str() == Some("") || self.as_list().is_some_and(<[_]>::is_empty)
    }

    fn is_wholly_known(&self) -> bool {
        match self {
            Self::List(items) => items.iter().all(Self::is_wholly_known),
            Self::Map(members) => members.values().all(Self::is_wholly_known),
            _ => !self.is_unknown(),
        }
    }

    fn flag(&self, default: bool) -> Option<bool> {
        if self.is_unset() { Some(default) } else { self.as_bool() }
    }

    fn is(&self, word: &str) -> Option<bool> {
        (!self.is_unknown()).then(|| self.to_text().is_some_and(|text| text.eq_ignore_ascii_case(word)))
    }
}

/// A resource or a nested block. Providers let a rule be either, with the same arguments.
pub trait Field {
    fn field(&self, name: &str) -> Value;

    /// The first of several arguments that is set.
    fn any(&self, names: &[&str]) -> Value {
        names.iter().map(|name| self.field(name)).find(|value| !value.is_unset()).unwrap_or(Value::Null)
    }

    /// The items of several arguments.
    fn all(&self, names: &[&str]) -> Vec<Value> {
        let values = names.iter().flat_map(|name| self.field(name).items().to_vec());
        values.filter(|value| !value.is_unset()).collect()
    }
}

impl Field for Value {
    fn field(&self, name: &str) -> Value {
        self.get(name)
    }
}

/// Follows a path such as `network_interface[1].network_ip`. Without an index, a list stands for its first block.
pub fn follow(path: &str, root: impl FnOnce(&str) -> Value) -> Value {
    let mut steps = path.split(['.', '[']);
    let start = root(steps.next().unwrap_or(path));
    steps.fold(start, |value, step| {
        let index = step.strip_suffix(']').and_then(|index| index.parse::<usize>().ok());
        let item = if value.is_unknown() { Some(&value) } else { value.items().get(index.unwrap_or(0)) };
        item.map_or(Value::Null, |item| if index.is_some() { item.clone() } else { item.get(step) })
    })
}
