"""Whether requests and replies must stay exactly as STATE-Bench has them."""

exact = False
"""True under the official protocol. Process-wide, like the checkout, as agents build clients of their own."""
