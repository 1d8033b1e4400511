"""All that depends on the language that users write in. `base` is the interface."""
