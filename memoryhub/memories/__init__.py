"""Lasting statements and variables, with their revisions and their source messages."""
