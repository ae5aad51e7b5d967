"""The built-in kinds of environment."""
