"""The shopping_assistant scenarios. Every module here is searched for them."""
