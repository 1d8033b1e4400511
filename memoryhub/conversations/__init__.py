"""Sessions, their transcripts and histories, and the record of what went into each reply."""
