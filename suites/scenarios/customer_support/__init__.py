"""The customer_support scenarios. Every module here is searched for them."""
