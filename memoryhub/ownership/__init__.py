"""How a record declares its owner and its text, and the one way in for that text."""
