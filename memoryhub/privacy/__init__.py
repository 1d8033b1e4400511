"""Taking data out: deleting, editing, redacting, erasing and expiring it, with all that was derived from it."""
