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

-- Old rows stay, for `show` and `undo`. As 'format 1' they still support their bullet: their events
-- are gone, and it tells of a cure, a limit or a rule. As 'replaced' they support nothing.
UPDATE evidence SET kind = CASE
    WHEN session IN (FROM again) OR lesson NOT IN (SELECT lesson FROM bullets) THEN 'replaced'
    WHEN kind IN ('check', 'stale edit', 'blocked wait') THEN 'replaced'
    WHEN kind = 'constraint' AND session IN (SELECT id FROM sessions WHERE owner) THEN 'replaced'
    ELSE 'format 1'
END WHERE author = 'builtin';
UPDATE evidence SET standing = false WHERE kind = 'replaced';
DROP TABLE again;
