"""Checking saved results without a model, and packing them for submission."""
