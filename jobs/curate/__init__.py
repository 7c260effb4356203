"""The Curator: evidence in, deltas to bullets out."""
