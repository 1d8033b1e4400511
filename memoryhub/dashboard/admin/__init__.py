"""The Django admin, held to the same roles and functions as the other screens."""
