"""Reads the words around a value, to tell a secret, a card or a phone number."""
