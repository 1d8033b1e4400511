"""Chat models. The rest of the code uses `model`, `failures` and `connect` only."""
