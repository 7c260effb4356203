-- Blocks and artifacts share a table. The kind is 'block' or 'artifact'.
ALTER TABLE blocks ADD COLUMN kind VARCHAR DEFAULT 'block';
INSERT INTO blocks BY NAME SELECT *, 'artifact' AS kind FROM artifacts;
DROP TABLE artifacts;

-- The bullet that superseded another was named only in the prose of `reason`.
CREATE TEMP MACRO superseder(status, reason) AS
    if(status = 'retired', regexp_extract(reason, '^Superseded by (st-\d+)', 1), '');
ALTER TABLE bullets ADD COLUMN superseded_by VARCHAR DEFAULT '';
UPDATE bullets SET superseded_by = superseder(status, reason) WHERE status = 'retired';

-- Items in the journal get the same field, and the version of their JSON.
CREATE TEMP MACRO version_2(id, item) AS CASE
    WHEN item IS NULL THEN NULL
    WHEN starts_with(id, 'st-') THEN '{"version":2,"superseded_by":"'
        || superseder(item ->> 'status', item ->> 'reason') || '",' || item[2:]
    ELSE '{"version":2,' || item[2:]
END;
UPDATE journal SET before = version_2(item, before), after = version_2(item, after);
DROP MACRO version_2;
DROP MACRO superseder;

-- Each further file that held a session. `sessions.path` is the first.
CREATE TABLE session_copies (session VARCHAR, path VARCHAR, PRIMARY KEY (session, path));
