"""Text analysis with no database and no model: terms, sentences, tokens, masking."""
