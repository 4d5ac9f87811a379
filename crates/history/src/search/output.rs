//! Finds text in a run's output: by an index of its distinct words, or else by reading it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sqlx::SqliteConnection;

use super::comparable;
use crate::batch::{Batch, Unpacker};
use crate::read::{Parts, scan};
use crate::{Cursor, Error};

/// Past either size a run's output is not indexed: indexing would hold the write lock for too long,
/// and take more room than the output itself.
const MAX_OUTPUT_BYTES: usize = 8 << 20;
const MAX_WORD_BYTES: usize = 256 << 10;

/// Keeps the index true after an append. Only a run that has ended has one.
pub(crate) async fn index_output(db: &mut SqliteConnection, key: i64, ended: bool, grown: bool) -> Result<(), Error> {
    if grown {
        let stale = sqlx::query("UPDATE runs SET indexed = 0 WHERE key = ? AND indexed").bind(key);
        if stale.execute(&mut *db).await?.rows_affected() > 0 {
            sqlx::query("DELETE FROM words WHERE rowid = ?").bind(key).execute(&mut *db).await?;
        }
    }
    let indexed = sqlx::query_scalar("SELECT indexed FROM runs WHERE key = ?").bind(key);
    if !ended || indexed.fetch_one(&mut *db).await? {
        return Ok(());
    }
    if let Some(words) = distinct_words(db, key).await? {
        let sql = "INSERT INTO words (rowid, text) VALUES (?1, ?2); UPDATE runs SET indexed = 1 WHERE key = ?1";
        sqlx::query(sql).bind(key).bind(words).execute(db).await?;
    }
    Ok(())
}

/// What the index holds of a line: its words, and the two characters on each side of each gap between them.
/// The gaps rule out most runs that have a phrase's words, but not side by side.
pub(super) fn index_terms(line: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let words = line.split_ascii_whitespace();
    let gaps = words.clone().zip(words.clone().skip(1)).map(|(before, after)| {
        let tail = before.char_indices().nth_back(1).map_or(before, |(at, _)| &before[at..]);
        let head = after.char_indices().nth(2).map_or(after, |(at, _)| &after[..at]);
        Cow::Owned([tail, head].join("\t"))
    });
    words.map(Cow::Borrowed).chain(gaps)
}

async fn distinct_words(db: &mut SqliteConnection, key: i64) -> Result<Option<String>, Error> {
    let (mut words, mut read, mut size) = (BTreeSet::new(), 0, 0);
    let fits = |read, size| read <= MAX_OUTPUT_BYTES && size <= MAX_WORD_BYTES;
    let collect = |unpacker: &mut Unpacker, batch: &Batch| {
        let text = unpacker.text(&batch.text)?;
        read += text.len();
        let text = comparable(&text);
        for word in text.lines().collect::<foldhash::HashSet<_>>().into_iter().flat_map(index_terms) {
            if !fits(read, size) {
                return Ok(ControlFlow::Break(()));
            } else if !words.contains(word.as_ref()) {
                size += word.len() + 1;
                words.insert(word.into_owned());
            }
        }
        Ok(ControlFlow::Continue(()))
    };
    match scan(db, key, Cursor::default(), Parts::Text, collect).await {
        // Damage to the earlier output must not keep the end of the run from being recorded.
        Err(Error::DamagedRun(_)) => Ok(None),
        result => result.map(|_| fits(read, size).then(|| Vec::from_iter(words).join(" "))),
    }
}

/// Whether each phrase is somewhere in the run's output, as far as that can be read.
pub(super) async fn holds(db: &mut SqliteConnection, key: i64, mut phrases: Vec<&str>) -> Result<bool, Error> {
    if phrases.is_empty() {
        return Ok(true);
    }
    let look = |unpacker: &mut Unpacker, batch: &Batch| {
        let text = comparable(&unpacker.text(&batch.text).unwrap_or_default());
        phrases.retain(|phrase| !text.contains(phrase));
        Ok(if phrases.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    scan(db, key, Cursor::default(), Parts::Text, look).await?;
    Ok(phrases.is_empty())
}
