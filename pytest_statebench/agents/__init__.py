"""The agent interface, the built-in agents, and finding a user's."""
