"""Ways to keep a query quick on both databases, however large its table."""
