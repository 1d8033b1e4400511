"""Stores what a file holds, leaving out what is here already or was erased."""
