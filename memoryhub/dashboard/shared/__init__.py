"""What every screen uses: signing in, forms, dialogs, filters and error pages."""
