"""The pages for staff: a thin door, one module per screen."""
