"""The REST API: a thin door, one module per resource."""
