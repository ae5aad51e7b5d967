"""The requests that the hard set is woven from, in a package for each domain. See docs/hard-tasks.md."""
