"""Finds conversations by what happened in them, for every list, export and sample."""
