"""Labels short texts with a linear model, fitted to examples that are plain data."""
