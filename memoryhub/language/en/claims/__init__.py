"""Reads what a statement claims. The words that it knows are in the TOML files."""
