"""The routes that read and change records, one module for each resource."""
