-- The pairs that embeddings proposed, and the verdict on each. `digest` is the MD5 of both texts.
CREATE TABLE pairs (
    "first" VARCHAR, "second" VARCHAR, digest VARCHAR, relation VARCHAR, cosine DOUBLE,
    judge VARCHAR, strikes INTEGER, applied BOOLEAN
);

-- Earlier comparisons kept no pairs, so they are made again. A reworded bullet will be anyway.
DELETE FROM compared WHERE (bullet, digest) IN (
    SELECT (id, md5(concat(project, chr(10), content))) FROM bullets
);
