from functools import partial

import pytest

from support import solver


@pytest.fixture
def bench(project):
    """Runs pytest on the first bundled task, once."""
    return partial(
        project.pytest, domain="customer_support", protocol="offline", num_runs=1, tasks=solver.some_tasks(1)
    )
