-- The folders that each session worked in, and what they were known as at the time.
CREATE TABLE visits (session VARCHAR, folder VARCHAR, places VARCHAR[], seq INTEGER);

-- The snapshot has gained the column `commands`.
UPDATE state SET unpublished = true;
