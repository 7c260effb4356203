-- What each clone on this machine has been known as. Its id outlasts a new remote or folder name.
CREATE TABLE clones (
    id VARCHAR, place VARCHAR, project VARCHAR, folder VARCHAR, "at" DOUBLE, PRIMARY KEY (id, place)
);

-- The names of projects that were merged into others.
CREATE TABLE merged_names (name VARCHAR PRIMARY KEY, project VARCHAR);

-- What a change moved from one project to another, apart from the items in the journal.
CREATE TABLE moves (
    change BIGINT, "at" DOUBLE, undoes BIGINT,
    kind VARCHAR, item VARCHAR, before VARCHAR, after VARCHAR
);

-- The snapshot's `places` has gained rows.
UPDATE state SET unpublished = true;
