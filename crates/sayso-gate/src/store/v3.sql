-- The log stays as it is. Times are in milliseconds since 1970.

-- The column `rule` becomes `text`, so that an older Sayso that still has the store open fails, where it would take a
-- denial or a lapsed grant for leave.
ALTER TABLE grants RENAME TO grants_2;
CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, holder TEXT NOT NULL, text TEXT NOT NULL,
    fingerprint TEXT, granted_at INTEGER NOT NULL, denies INTEGER NOT NULL DEFAULT 0, lapses_at INTEGER, stands_for TEXT,
    UNIQUE (scope, holder, text, denies)
);
-- The id of a revoked grant is never used again.
UPDATE sqlite_sequence SET name = 'grants' WHERE name = 'grants_2';
INSERT INTO grants (id, scope, holder, text, fingerprint, granted_at) SELECT * FROM grants_2;
DROP TABLE grants_2;
CREATE INDEX grants_by_lapse ON grants (lapses_at) WHERE lapses_at IS NOT NULL;

ALTER TABLE sessions ADD COLUMN title TEXT;
ALTER TABLE sessions ADD COLUMN active_at INTEGER NOT NULL DEFAULT 0;
-- At `lapses_at`, yolo and afk end. With `returns_to_plan`, plan mode then holds again.
ALTER TABLE sessions ADD COLUMN lapses_at INTEGER;
ALTER TABLE sessions ADD COLUMN returns_to_plan INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET active_at = started_at;
CREATE INDEX sessions_by_activity ON sessions (active_at);
CREATE INDEX sessions_by_lapse ON sessions (lapses_at) WHERE lapses_at IS NOT NULL;

-- It has a row from `sayso away` until `sayso back`. What was refused meanwhile is in the log after `seq`.
CREATE TABLE absence (id INTEGER PRIMARY KEY CHECK (id = 1), since INTEGER NOT NULL, until INTEGER, seq INTEGER NOT NULL);
