"""Made-up data for trying the dashboard, in a project of its own."""
