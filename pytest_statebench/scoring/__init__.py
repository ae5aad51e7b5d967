"""Scores that need no model: the state check, the reading of what an agent said, and the UX arithmetic."""
