"""Agents that run elsewhere: an HTTP service, which may call tools over MCP, or an A2A agent."""
