import pytest


def thorough(*values):
    """A case of a parametrized test that runs only with `-m thorough`."""
    return pytest.param(*values, marks=pytest.mark.thorough)
