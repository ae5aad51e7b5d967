"""Model clients, for every role."""
