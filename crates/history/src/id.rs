//! The ids of runs: making, checking and looking up.

use sqlx::SqliteConnection;

use crate::{Error, History};

const LAST: &str = "last";

/// Twelve hexadecimal digits: 48 random bits, so that runs from different machines do not clash.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

/// An id also names a folder and is typed as an argument, so it is held to what is safe as both.
pub fn check_id(id: &str) -> Result<(), Error> {
    let safe = id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if safe && id.len() <= 64 && id != LAST { Ok(()) } else { Err(Error::BadId(id.chars().take(80).collect())) }
}

/// The key by which other tables refer to the run.
pub(crate) async fn key(db: &mut SqliteConnection, id: &str) -> Result<i64, Error> {
    let key = sqlx::query_scalar("SELECT key FROM runs WHERE id = ?").bind(id).fetch_optional(db).await?;
    key.ok_or_else(|| Error::NoSuchRun(id.to_owned()))
}

impl History {
    /// The id of the run that the user means by an id, the start of one, or `last`: the one most recently recorded.
    pub async fn resolve(&self, run: &str) -> Result<String, Error> {
        let find = |mut db: crate::database::Lease| async move {
            if run == LAST {
                let last = sqlx::query_scalar("SELECT id FROM runs ORDER BY recorded DESC LIMIT 1");
                return last.fetch_optional(&mut *db).await?.ok_or(Error::Empty);
            }
            // `~` sorts after every character of an id.
            let like = sqlx::query_scalar("SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 2");
            let ids: Vec<String> = like.bind(run).fetch_all(&mut *db).await?;
            match ids.as_slice() {
                [id, others @ ..] if !run.is_empty() && (id == run || others.is_empty()) => Ok(id.clone()),
                [_, _] if !run.is_empty() => Err(Error::Ambiguous(run.to_owned())),
                _ => Err(Error::NoSuchRun(run.to_owned())),
            }
        };
        self.database.with(find).await
    }
}
