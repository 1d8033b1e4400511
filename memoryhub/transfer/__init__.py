"""Import and export. Everything streams, so a large file takes little memory."""
