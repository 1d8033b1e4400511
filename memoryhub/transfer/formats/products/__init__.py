"""Readers of other products' JSON exports, one module for each."""
