"""How many replies each memory went into, and how many of those went badly."""
