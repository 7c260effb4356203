-- What `notes` held as JSON gets tables. `notes` keeps only version numbers, because that is
-- where every release looks to see whether it can open a database.

-- The last number given out, for changes and for each kind of id.
CREATE TABLE counters (name VARCHAR PRIMARY KEY, last BIGINT);
INSERT INTO counters SELECT name[6:], value::BIGINT FROM notes WHERE starts_with(name, 'last ');

-- One row, read as `State` in store/database.py.
CREATE TABLE state (
    unpublished BOOLEAN, erasing BOOLEAN, redacting BOOLEAN, sources_chosen BOOLEAN,
    visited DOUBLE, nightly DOUBLE
);
INSERT INTO state SELECT
    coalesce(first(value) FILTER (name = 'unpublished'), 'false')::BOOLEAN,
    coalesce(first(value) FILTER (name = 'erasing'), 'false')::BOOLEAN,
    false,
    coalesce(first(value) FILTER (name = 'sources chosen'), 'false')::BOOLEAN,
    coalesce(first(value) FILTER (name = 'visited'), '0')::DOUBLE,
    (first(value) FILTER (name = 'nightly'))::DOUBLE
FROM notes;

-- Each entry of the notes that hold a list or a mapping.
CREATE TEMP TABLE entries AS
SELECT name, entry.key, entry.value FROM notes, json_each(notes.value) AS entry
UNION ALL SELECT 'past spend', 'today', value::JSON FROM notes WHERE name = 'spend';

-- The model's use, by day in UTC.
CREATE TABLE spend (
    day VARCHAR PRIMARY KEY, tokens BIGINT, calls BIGINT, failed_calls BIGINT, dollars DOUBLE
);
INSERT INTO spend
SELECT value ->> 'day' AS day, value ->> 'tokens', value ->> 'calls', value ->> 'failed_calls',
    value ->> 'dollars'
FROM entries WHERE name = 'past spend'
QUALIFY row_number() OVER (PARTITION BY day ORDER BY key = 'today' DESC) = 1;

-- At most one row: a hash of the model that the user named, and when.
CREATE TABLE model_consent (model BIGINT, "at" DOUBLE);
INSERT INTO model_consent SELECT value ->> 'model', value ->> 'at' FROM notes WHERE name = 'naming';

-- The models that failed when they were last called.
CREATE TABLE model_pauses (
    model VARCHAR, failures INTEGER, until DOUBLE, problem VARCHAR, quota BOOLEAN
);
INSERT INTO model_pauses
SELECT key, value ->> 'failures', value ->> 'until', value ->> 'problem', value ->> 'quota'
FROM entries WHERE name = 'pauses';

-- The sessions and proposals that were in a failed call, by a hash of their id.
CREATE TABLE model_retries (item BIGINT, strikes INTEGER, until DOUBLE, problem VARCHAR);
INSERT INTO model_retries SELECT key, value ->> 'strikes', value ->> 'until', value ->> 'problem'
FROM entries WHERE name = 'setbacks';

CREATE TABLE job_health (job VARCHAR PRIMARY KEY, succeeded DOUBLE, problem VARCHAR);
INSERT INTO job_health SELECT key, value ->> 'succeeded', value ->> 'problem'
FROM entries WHERE name = 'health';

-- The files with a section that follows a project's playbook, or with '' the global one.
CREATE TABLE managed_files (path VARCHAR PRIMARY KEY, project VARCHAR);
INSERT INTO managed_files SELECT key, value ->> '$' FROM entries WHERE name = 'managed files';

-- A hash of each playbook as it was after its last compaction.
CREATE TABLE compacted (fingerprint UBIGINT);
INSERT INTO compacted SELECT value ->> '$' FROM entries WHERE name = 'refined';

-- A hash of what each block of recent work was last written from.
CREATE TABLE recaps (block VARCHAR, digest BIGINT);
INSERT INTO recaps SELECT key, value ->> '$' FROM entries WHERE name = 'recapped';

DROP TABLE entries;
DELETE FROM notes WHERE name NOT IN ('schema', 'redaction');
