"""Deletes, edits, redacts, erases and expires data, with all derived from it."""
