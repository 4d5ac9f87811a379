CREATE TABLE runs (
  key        INTEGER PRIMARY KEY AUTOINCREMENT,
  id         TEXT NOT NULL UNIQUE,
  -- Greatest for the run that `last` names.
  recorded   INTEGER NOT NULL,
  project    TEXT NOT NULL DEFAULT '',
  workspace  TEXT NOT NULL DEFAULT '',
  status     TEXT NOT NULL DEFAULT 'running',
  started_at INTEGER NOT NULL DEFAULT 0,
  events     INTEGER NOT NULL DEFAULT 0,
  -- Whether `words` holds every word of the run's output.
  indexed    INTEGER NOT NULL DEFAULT 0,
  -- How far the recording process has read its input.
  checkpoint TEXT,
  listing    TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX runs_by_recorded ON runs (recorded);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_by_project ON runs (project, workspace, started_at);

-- The events. Each blob is a zstd frame, or empty; src/batch.rs describes them.
CREATE TABLE batches (
  seq       INTEGER PRIMARY KEY AUTOINCREMENT,
  run       INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  structure BLOB NOT NULL,
  speakers  BLOB NOT NULL,
  layout    BLOB NOT NULL,
  text      BLOB NOT NULL
) STRICT;
CREATE INDEX batches_by_run ON batches (run);

-- What a search can find a run by, besides its output: distinct values in lower case, one to a line.
CREATE TABLE facets (
  run       INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  project   TEXT NOT NULL,
  workspace TEXT NOT NULL,
  code      TEXT NOT NULL,
  host      TEXT NOT NULL,
  resource  TEXT NOT NULL,
  about     TEXT NOT NULL
) STRICT;

-- The distinct index terms of a finished run's output. The rowid is the run's key.
CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = 'trigram case_sensitive 1', columnsize = 0);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

-- How each resource that a finished run started came out.
CREATE TABLE outcomes (
  run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  address TEXT NOT NULL,
  outcome TEXT NOT NULL,
  PRIMARY KEY (run, address)
) STRICT, WITHOUT ROWID;
