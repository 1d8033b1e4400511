"""Chat models. Only `connect` knows the modules of a protocol, such as `openai_*`."""
