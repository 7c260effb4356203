-- The journal's changes that set and removed a guard, so that `undo` can take either back.
ALTER TABLE guards ADD COLUMN added_by BIGINT DEFAULT 0;
ALTER TABLE guards ADD COLUMN removed_by BIGINT DEFAULT 0;
