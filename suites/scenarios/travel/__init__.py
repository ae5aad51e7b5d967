"""The travel scenarios. Every module here is searched for them."""
