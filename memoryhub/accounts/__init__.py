"""Projects, and who acts in them: staff, API keys, and the users who talk to agents."""
