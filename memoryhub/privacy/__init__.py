"""Deleting, editing, redacting, erasing and expiring data, with all that was derived from it."""
