"""Searches one user's memories and past messages, by keyword and by meaning."""
