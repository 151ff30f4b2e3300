-- The number of a `Role`.
ALTER TABLE changes ADD COLUMN role INTEGER NOT NULL DEFAULT 0;
