-- The latest version of each path. Paths are bytes, from the top of the workspace.
CREATE TABLE paths (path BLOB PRIMARY KEY, version BLOB NOT NULL, stamp BLOB) WITHOUT ROWID;

-- Packed with zstd, by the SHA-256 of what is packed.
CREATE TABLE contents (hash BLOB PRIMARY KEY, packed BLOB NOT NULL);

-- What each look found changed. A missing version means that nothing was there.
CREATE TABLE changes (look INTEGER NOT NULL, path BLOB NOT NULL, old BLOB, new BLOB, PRIMARY KEY (look, path)) WITHOUT ROWID;

-- A step spans the looks after `since`, up to `until`, which is missing while it runs.
CREATE TABLE steps (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  agent TEXT NOT NULL,
  session TEXT NOT NULL,
  description TEXT NOT NULL,
  time INTEGER NOT NULL,
  since INTEGER NOT NULL,
  until INTEGER,
  is_watched INTEGER NOT NULL,
  is_end_seen INTEGER NOT NULL DEFAULT 1,
  head_before TEXT,
  head_after TEXT,
  undone_by TEXT
);
CREATE INDEX steps_by_end ON steps (until);

-- The paths that a watched step is known to have written.
CREATE TABLE claims (step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE, path BLOB NOT NULL, PRIMARY KEY (step, path)) WITHOUT ROWID;

-- One row: the number of the latest look that found a change. There is none before the first look.
CREATE TABLE latest (look INTEGER NOT NULL);
