"""The pages for staff, grouped as the menu is, with one module for each screen."""
