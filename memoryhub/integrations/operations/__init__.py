"""What the Python classes do. Import it only once Django is set up."""
