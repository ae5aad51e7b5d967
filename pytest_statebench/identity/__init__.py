"""Digests of a user's code, so that results from before and after an edit are never pooled."""
