-- `hash` is the SHA-256 of the previous row's hash followed by `record`, both as text.
CREATE TABLE log (seq INTEGER PRIMARY KEY, request_id TEXT UNIQUE, record TEXT NOT NULL, hash TEXT NOT NULL);

-- One row for each full block of the log. It can be worked out again from the records.
CREATE TABLE summaries (
    block INTEGER PRIMARY KEY, earliest INTEGER NOT NULL, latest INTEGER NOT NULL, terms BLOB NOT NULL, stats TEXT NOT NULL
);

CREATE TABLE pending (request_id TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, holder TEXT NOT NULL, rule TEXT NOT NULL,
    fingerprint TEXT, granted_at INTEGER NOT NULL, UNIQUE (scope, holder, rule)
);

-- `run_mode` has the flags of the latest run. Runs from before `picked_at` go by `mode` alone.
CREATE TABLE sessions (
    agent TEXT NOT NULL, session TEXT NOT NULL, cwd TEXT NOT NULL, mode TEXT NOT NULL, started_at INTEGER NOT NULL,
    run_mode TEXT NOT NULL DEFAULT '{}', picked_at INTEGER, PRIMARY KEY (agent, session)
) WITHOUT ROWID;

CREATE TABLE trust (project TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (project, digest)) WITHOUT ROWID;

CREATE TABLE cursors (name TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;
