"""Recognises "remember …" and "forget …"."""
