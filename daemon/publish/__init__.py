"""Makes changes visible to readers: the snapshot, the recall indexes and managed files."""
