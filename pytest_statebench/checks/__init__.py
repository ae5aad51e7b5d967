"""The user's own checks: plain functions of an episode's result."""
