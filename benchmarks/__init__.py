"""Measurements through the HTTP API. docs/benchmarks.md has the commands and the current figures."""
