"""Opens what was handed in, and reads it a piece at a time."""
