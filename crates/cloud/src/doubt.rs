//! What stands between the evidence and a `certain` finding.

/// Each holds words that can follow a colon.
#[derive(Clone, Debug)]
pub enum Doubt {
    /// Rules that leave no trace in any configuration, and that few accounts have. The finding names them as not
    /// seen, and keeps its verdict.
    Unseen(&'static str),
    /// Something unseen could change the picture, though nothing suggests that it does. The finding is `likely`.
    Caveat(String),
    /// A part of the picture is known to be missing. There is a notice instead of a finding.
    Blind(String),
}

impl Doubt {
    pub fn is_blind(&self) -> bool {
        matches!(self, Self::Blind(_))
    }
}
