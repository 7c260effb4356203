ALTER TABLE bullets ADD COLUMN folder VARCHAR DEFAULT '';
ALTER TABLE sessions ADD COLUMN package VARCHAR DEFAULT '';
UPDATE state SET unpublished = true WHERE EXISTS (FROM bullets);
