"""Finds the facts in English sentences by rule, in the user's own wording."""
