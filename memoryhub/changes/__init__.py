"""The one way in which a stored message changes or goes."""
