"""History backends, and the contracts that users' own classes follow."""
