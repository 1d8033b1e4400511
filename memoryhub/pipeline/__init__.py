"""What follows a message: learning, vectors and summaries, and resuming lost work."""
