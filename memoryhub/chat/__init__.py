"""One turn: store what was said, build the context, call the model, record the reply."""
