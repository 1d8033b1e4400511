"""The database backend for PostgreSQL. Django looks for the module `base`."""
