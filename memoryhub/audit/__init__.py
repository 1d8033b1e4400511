"""Who read, changed, exported or erased what. Entries hold ids and counts, never content."""
