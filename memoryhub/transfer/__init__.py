"""Import and export. Everything streams, so a file's size doesn't decide the memory that it takes."""
