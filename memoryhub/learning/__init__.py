"""Finds the facts in what users say, and merges them into what is already known."""
