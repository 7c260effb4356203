-- The pairs that embeddings proposed, and the verdict on each. `digest` is the MD5 of both texts.
CREATE TABLE pairs (
    "first" VARCHAR, "second" VARCHAR, digest VARCHAR, relation VARCHAR, cosine DOUBLE,
    judge VARCHAR, strikes INTEGER, applied BOOLEAN
);

-- Earlier comparisons kept no pairs, so they are made again.
ALTER TABLE compared ADD COLUMN paired BOOLEAN DEFAULT false;
