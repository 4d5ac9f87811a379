//! Runs stored in SQLite and in export files.
