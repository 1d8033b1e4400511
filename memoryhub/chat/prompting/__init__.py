"""Choosing what goes into a prompt, fitting it to the budget and recording it."""
