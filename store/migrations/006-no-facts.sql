ALTER TABLE evidence DROP COLUMN facts;
