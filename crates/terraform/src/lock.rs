//! Who holds the lock on a state.

use applywatch_model::Millis;
use jiff::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lock {
    pub id: String,
    /// `user@host`.
    pub who: String,
    /// `apply` or `plan`, say.
    pub operation: String,
    pub created: Option<Millis>,
}

impl Lock {
    /// Reads the `Lock Info:` part of `Error acquiring the state lock`.
    pub fn from_diagnostic(detail: &str) -> Option<Self> {
        let info = detail.split_once("Lock Info:")?.1;
        Self::from_fields(|name| {
            info.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(':')).map(str::trim)
        })
    }

    pub(crate) fn from_fields<'a>(field: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        // The file has RFC 3339; the diagnostic has Go's own form, `DATE TIME OFFSET ZONE`.
        let instant = |text: &str| text.replacen(' ', "T", 1).split(' ').take(2).collect::<String>().parse().ok();
        Some(Self {
            id: field("ID").filter(|id| !id.is_empty())?.to_owned(),
            who: field("Who").unwrap_or_default().to_owned(),
            operation: field("Operation").unwrap_or_default().trim_start_matches("OperationType").to_lowercase(),
            created: field("Created").and_then(instant).map(Timestamp::as_millisecond),
        })
    }
}
