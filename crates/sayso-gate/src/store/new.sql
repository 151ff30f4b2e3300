-- Format 3 in one step, for a new store: it takes a quarter of the time that the migrations do. Their files say what
-- the columns mean, and a test holds this one to them. Later formats are migrated to from here.
CREATE TABLE log (seq INTEGER PRIMARY KEY, record BLOB NOT NULL, hash BLOB NOT NULL);
CREATE TABLE requests (id TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE batches (
    last INTEGER PRIMARY KEY, first INTEGER NOT NULL, earliest INTEGER NOT NULL, latest INTEGER NOT NULL
);
CREATE VIRTUAL TABLE terms USING fts5(words, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, result TEXT NOT NULL, approval_mode TEXT NOT NULL,
    waited_ms INTEGER NOT NULL, asker TEXT
);
CREATE TABLE pending (request_id TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, holder TEXT NOT NULL, text TEXT NOT NULL,
    fingerprint TEXT, granted_at INTEGER NOT NULL, denies INTEGER NOT NULL DEFAULT 0, lapses_at INTEGER,
    stands_for TEXT, UNIQUE (scope, holder, text, denies)
);
CREATE INDEX grants_by_lapse ON grants (lapses_at) WHERE lapses_at IS NOT NULL;

CREATE TABLE sessions (
    agent TEXT NOT NULL, session TEXT NOT NULL, cwd TEXT NOT NULL, mode TEXT NOT NULL, started_at INTEGER NOT NULL,
    run_mode TEXT NOT NULL DEFAULT '{}', picked_at INTEGER, title TEXT, active_at INTEGER NOT NULL DEFAULT 0,
    lapses_at INTEGER, returns_to_plan INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (agent, session)
) WITHOUT ROWID;
CREATE INDEX sessions_by_activity ON sessions (active_at);
CREATE INDEX sessions_by_lapse ON sessions (lapses_at) WHERE lapses_at IS NOT NULL;

CREATE TABLE trust (project TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (project, digest)) WITHOUT ROWID;
CREATE TABLE cursors (name TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE absence (
    id INTEGER PRIMARY KEY CHECK (id = 1), since INTEGER NOT NULL, until INTEGER, seq INTEGER NOT NULL
);

PRAGMA user_version = 3;
