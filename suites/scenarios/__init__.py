"""The scenarios that the bundled tasks are generated from, with a package for each domain."""
