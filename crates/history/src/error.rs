//! What can go wrong, in the user's terms.

use std::io;
use std::path::{Path, PathBuf};

const SQLITE_BUSY: i32 = 5;
const SQLITE_CORRUPT: i32 = 11;
const SQLITE_NOTADB: i32 = 26;

/// Each message is whole: it includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find a data folder for this user: set APPLYWATCH_HOME")]
    NoHome,
    #[error("cannot {doing} {}: {cause}", path.display())]
    File { doing: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot use the history database: {}", reason(.0))]
    Database(sqlx::Error),
    #[error(
        "{} was written by a newer applywatch (schema {found}, and this one reads up to {known}): upgrade applywatch",
        path.display()
    )]
    NewerDatabase { path: PathBuf, found: usize, known: usize },
    #[error("the history database was damaged: it is kept as {}, and a new one takes its place", .0.display())]
    SetAside(PathBuf),
    #[error("the stored run is damaged: {0}")]
    DamagedRun(String),
    #[error("cannot listen for changes to history: {0}")]
    Listen(notify::Error),
    #[error("no run has been recorded yet")]
    Empty,
    #[error("no run has the id {0:?}")]
    NoSuchRun(String),
    #[error("several runs have an id that starts with {0:?}: give more of it")]
    Ambiguous(String),
    #[error("{0:?} cannot be a run's id: use up to 64 letters, digits, '-' and '_', and not the word last")]
    BadId(String),
    #[error("cannot search: {0}")]
    BadQuery(String),
    #[error("cannot load {}: {reason}", path.display())]
    BadExport { path: PathBuf, reason: String },
}

fn reason(error: &sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().to_owned())
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl Error {
    pub(crate) fn file(doing: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { doing, path: path.to_owned(), cause }
    }

    pub(crate) fn damaged_run(cause: impl std::fmt::Display) -> Self {
        Self::DamagedRun(cause.to_string())
    }

    fn sqlite_code(&self) -> Option<i32> {
        let Self::Database(error) = self else { return None };
        Some(error.as_database_error()?.code()?.parse::<i32>().ok()? & 0xff)
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.sqlite_code() == Some(SQLITE_BUSY)
    }

    /// Whether the database as a whole cannot be trusted.
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self.sqlite_code(), Some(SQLITE_CORRUPT | SQLITE_NOTADB))
            || matches!(self, Self::Database(sqlx::Error::Decode(_) | sqlx::Error::ColumnDecode { .. }))
    }
}
