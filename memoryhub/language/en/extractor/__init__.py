"""Cuts English messages into pieces for the classifier, in the user's own wording."""
