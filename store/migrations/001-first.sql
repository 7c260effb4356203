CREATE TABLE notes (name VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);

CREATE TABLE sources (path VARCHAR PRIMARY KEY, project VARCHAR, trusted BOOLEAN, attached BOOLEAN);

CREATE TABLE files (
    path VARCHAR PRIMARY KEY, stamp VARCHAR, format VARCHAR, state VARCHAR, problem VARCHAR,
    source VARCHAR, size BIGINT, withheld VARCHAR[]
);

CREATE TABLE sessions (
    id VARCHAR PRIMARY KEY, agent VARCHAR, folder VARCHAR, remote VARCHAR, parent VARCHAR,
    task VARCHAR, owner BOOLEAN, outcome DOUBLE, truth VARCHAR, project VARCHAR, origin VARCHAR,
    place VARCHAR, path VARCHAR, started DOUBLE, ended DOUBLE,
    events INTEGER, calls INTEGER, failures INTEGER,
    reflected INTEGER, consulted INTEGER, consented BOOLEAN, judged BOOLEAN
);

-- The big tables have no keys: an index would have to stay in memory.
CREATE TABLE events (
    session VARCHAR, kind VARCHAR, text VARCHAR, tool VARCHAR, shell BOOLEAN, call VARCHAR,
    ending VARCHAR, exit_code BIGINT, "at" DOUBLE, seq INTEGER, stored DOUBLE
);

-- Hashed identities of all events ever stored. They outlive retention and forgetting.
-- The owner is the hash of the event's session, or the id of the tombstone that took its place.
CREATE TABLE seen (key BIGINT, origin BIGINT, owner BIGINT);

CREATE TABLE tombstones (id BIGINT, tombstone VARCHAR);

CREATE TABLE evidence (
    lesson VARCHAR, session VARCHAR, events INTEGER[], author VARCHAR, kind VARCHAR,
    section VARCHAR, content VARCHAR, quote VARCHAR, triggers VARCHAR[], commands VARCHAR[],
    facts VARCHAR[][], standing BOOLEAN, workaround BOOLEAN, held VARCHAR, supersedes VARCHAR,
    sources VARCHAR[], parents VARCHAR[], "at" DOUBLE
);

-- Lessons whose evidence has changed since the Curator last ran.
CREATE TABLE uncurated (lesson VARCHAR);

CREATE TABLE votes (
    bullet VARCHAR, session VARCHAR, verdict VARCHAR, author VARCHAR, why VARCHAR,
    event INTEGER, "at" DOUBLE
);

-- Failed calls, each with a hash of its error line, or 0. They outlive the events.
CREATE TABLE failures (session VARCHAR, event INTEGER, error BIGINT, "at" DOUBLE);

CREATE TABLE bullets (
    id VARCHAR PRIMARY KEY, project VARCHAR, section VARCHAR, content VARCHAR, status VARCHAR,
    author VARCHAR, lesson VARCHAR, reason VARCHAR, pinned BOOLEAN, settled BOOLEAN,
    triggers VARCHAR[], commands VARCHAR[], merged_into VARCHAR, conflicts VARCHAR[],
    imported_helpful BIGINT, imported_harmful BIGINT, created DOUBLE, updated DOUBLE
);

-- A bullet's sentence vector, a byte a number, and the MD5 of the text that it was made from.
CREATE TABLE meanings (bullet VARCHAR, digest VARCHAR, vector BLOB);

-- The bullets that refining has compared with their neighbours, and the MD5 of what it compared.
CREATE TABLE compared (bullet VARCHAR, digest VARCHAR);

CREATE TABLE blocks (
    id VARCHAR PRIMARY KEY, project VARCHAR, label VARCHAR, value VARCHAR, description VARCHAR,
    "limit" BIGINT, read_only BOOLEAN, agents VARCHAR[], author VARCHAR, sources VARCHAR[],
    source_project VARCHAR, created DOUBLE, updated DOUBLE
);

CREATE TABLE artifacts (
    id VARCHAR PRIMARY KEY, project VARCHAR, label VARCHAR, value VARCHAR, description VARCHAR,
    "limit" BIGINT, read_only BOOLEAN, agents VARCHAR[], author VARCHAR, sources VARCHAR[],
    source_project VARCHAR, created DOUBLE, updated DOUBLE
);

-- The last event of a session that the model has seen while keeping blocks.
CREATE TABLE noted (session VARCHAR PRIMARY KEY, seq INTEGER);

-- Attached files and folders, the files in them, and their redacted text in runs of whole lines.
CREATE TABLE attachments (project VARCHAR, path VARCHAR, problem VARCHAR);

CREATE TABLE documents (
    id BIGINT, project VARCHAR, path VARCHAR, name VARCHAR, stamp VARCHAR, lines INTEGER,
    problem VARCHAR
);

CREATE TABLE passages (document BIGINT, line INTEGER, text VARCHAR, vector BLOB);

-- Open files: hashes of a project with an agent and of a file's name. Rank 0 was used last.
CREATE TABLE windows (holder BIGINT, file BIGINT, line INTEGER, rank INTEGER);

-- Whether a held-out task was answered rightly, by a hash of the model, the prompt and the label.
CREATE TABLE grades (key BIGINT, correct BOOLEAN);

-- One row per delta. The rows of one change are applied, shown and undone together.
-- Growth is what the delta adds to the number of active bullets: 1, 0 or -1.
CREATE TABLE journal (
    change BIGINT, step INTEGER, "at" DOUBLE, actor VARCHAR, action VARCHAR, reason VARCHAR,
    item VARCHAR, project VARCHAR, before VARCHAR, after VARCHAR, undoes BIGINT, growth TINYINT
);
