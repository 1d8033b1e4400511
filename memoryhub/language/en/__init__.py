"""English. `english.py` puts the parts together.

The orders and the names of secrets include a few words of other languages.
"""
