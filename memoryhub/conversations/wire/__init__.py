"""Stored messages, in the form that a model server takes."""
