"""What to search for: follow-ups, dates and a second step through a name."""
