"""Learning with a model: it says what to keep, and this package checks its evidence."""
