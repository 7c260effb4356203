UPDATE evidence SET detail = json_object(
    'type', 'diagnosis/1',
    'text', coalesce(list_filter(facts, lambda f: f[1] = 'diagnosis')[1][2], ''),
    'given', list_filter(
        string_split(coalesce(list_filter(facts, lambda f: f[1] = 'given')[1][2], ''), ' '),
        lambda id: id != ''
    )
) WHERE author = 'model';

-- The sessions whose events are all still here are reflected on again.
CREATE TEMP TABLE again AS
SELECT id FROM sessions WHERE events > 0 AND events = (
    SELECT count(*) FROM events WHERE session = id
);
UPDATE sessions SET reflected = 0 WHERE id IN (FROM again);
DELETE FROM failures WHERE session IN (FROM again);
INSERT INTO uncurated SELECT DISTINCT lesson FROM evidence WHERE author = 'builtin';

-- Old rows stay, for `show` and `undo`. As 'format 1' they support their bullet until their session
-- has been reflected on again. As 'replaced' they support nothing, which also goes for what an agent
-- knows anyway: plain commands, and the rules of a coding harness.
UPDATE evidence SET kind = CASE
    WHEN lesson NOT IN (SELECT lesson FROM bullets) THEN 'replaced'
    WHEN session IN (FROM again) THEN 'format 1'
    WHEN kind IN ('check', 'stale edit', 'blocked wait') THEN 'replaced'
    WHEN kind = 'constraint' AND session IN (SELECT id FROM sessions WHERE owner) THEN 'replaced'
    ELSE 'format 1'
END WHERE author = 'builtin';
DROP TABLE again;
