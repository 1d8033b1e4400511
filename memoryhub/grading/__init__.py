"""Staff grade conversations: the checklist, assignments, claims and grades."""
