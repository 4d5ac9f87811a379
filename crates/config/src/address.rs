//! Instance addresses, read and written as Terraform spells them.

use std::fmt::Write;
use std::sync::Arc;

use applywatch_model::address;

/// What tells the instances of one block apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    None,
    Index(usize),
    Name(Arc<str>),
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => {
                f.write_str("[\"")?;
                for c in name.replace("${", "$${").replace("%{", "%%{").chars() {
                    match c {
                        '"' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default())?,
                        _ if c.is_control() || (c.is_whitespace() && c != ' ') => write!(f, "\\u{:04x}", u32::from(c))?,
                        _ => f.write_char(c)?,
                    }
                }
                f.write_str("\"]")
            }
        }
    }
}

/// `aws_instance.web[0]` or `module.a["x"]`, as the block's name and the key.
fn part(text: &str) -> Option<(&str, Key)> {
    let Some((name, key)) = text.split_once('[') else { return Some((text, Key::None)) };
    let key = key.strip_suffix(']')?;
    if let Ok(index) = key.parse() {
        return Some((name, Key::Index(index)));
    }
    let key: String = serde_json::from_str(key).ok()?;
    Some((name, Key::Name(key.replace("$${", "${").replace("%%{", "%{").into())))
}

/// The module calls from the root down, and then the block itself.
pub fn parts(text: &str) -> Option<Vec<(&str, Key)>> {
    let mut parts = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        // A module call at the end of an address splits off just as a resource does.
        let (outer, last) = address::split(rest);
        parts.push(part(last)?);
        rest = outer;
    }
    parts.reverse();
    Some(parts)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_key_is_read_as_it_was_written(name in "(.|\n|\\$\\{|%\\{|\\]\\.module\\.|\"){0,12}", index: usize) {
            let (name, index) = (Key::Name(name.into()), Key::Index(index));
            let address = format!("module.a{name}.module.b{index}.data.x.y{name}");
            let expected = vec![("module.a", name.clone()), ("module.b", index), ("data.x.y", name)];
            prop_assert_eq!(parts(&address), Some(expected));
        }
    }
}
