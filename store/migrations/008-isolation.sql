ALTER TABLE sessions ADD COLUMN "user" VARCHAR DEFAULT '';
ALTER TABLE sessions ADD COLUMN confined BOOLEAN DEFAULT false;

-- Agents' proposals now wait for approval. The Curator holds their bullets at its next run.
INSERT INTO uncurated SELECT DISTINCT lesson FROM evidence WHERE author = 'agent' AND held = '';
UPDATE evidence SET held = 'an agent proposed it' WHERE author = 'agent' AND held = '';
UPDATE state SET unpublished = true WHERE EXISTS (FROM evidence WHERE author = 'agent');
