"""Scores that need no model: the state check and the UX arithmetic."""
