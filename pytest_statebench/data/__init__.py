"""Data folders: their tasks, prompts and lock."""
