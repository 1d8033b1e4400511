"""Sessions, their transcripts and histories, and what went into each reply."""
