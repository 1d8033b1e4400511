"""The quality desk: finding, grading and counting the bad conversations."""
