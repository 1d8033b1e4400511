"""Marks the messages that show a conversation going badly."""
