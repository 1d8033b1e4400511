"""Writes conversations for other programs, and for people to read."""
