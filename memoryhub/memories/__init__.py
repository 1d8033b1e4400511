"""Lasting statements and variables, with their revisions and the messages that they came from."""
