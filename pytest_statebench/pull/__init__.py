"""The pull lane: a policy drives an environment by reset and step."""
