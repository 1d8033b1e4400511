"""Readers of CSV files and workbooks, in which a row is a message or a memory."""
