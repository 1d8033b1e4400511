"""Learns from stored transcripts again: rehearse, compare, then change."""
