"""Who read, changed, exported or erased what: ids and counts, never content."""
