-- The other tables of format 1 stay as they are.
DROP TABLE summaries;
ALTER TABLE log RENAME TO log_1;

-- `record` is JSON in one Zstandard frame, with `v2.dictionary` as its dictionary.
-- `hash` is the SHA-256 of the previous row's hash in hexadecimal, followed by that JSON.
CREATE TABLE log (seq INTEGER PRIMARY KEY, record BLOB NOT NULL, hash BLOB NOT NULL);

-- All that follows is an index of the log, and can be worked out again from it.

CREATE TABLE requests (id TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;

-- Records are indexed a batch at a time. Times are in nanoseconds since 1970.
CREATE TABLE batches (last INTEGER PRIMARY KEY, first INTEGER NOT NULL, earliest INTEGER NOT NULL, latest INTEGER NOT NULL);

-- What `log` filters by. A row's id is its record's `seq`.
CREATE VIRTUAL TABLE terms USING fts5(words, content = '', contentless_delete = 1, detail = none, tokenize = ascii);

-- What `stats` counts.
CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, result TEXT NOT NULL, approval_mode TEXT NOT NULL,
    waited_ms INTEGER NOT NULL, asker TEXT
);
