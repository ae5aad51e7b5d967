import shutil
from pathlib import Path

import pytest

# Like tests/conftest.py, this file is loaded by a benchmark run from the checkout, so it imports late.


@pytest.fixture(scope="session")
def tasks():
    from support.saved import writing_tasks

    return writing_tasks(6)


@pytest.fixture(scope="session")
def played(tasks, tmp_path_factory):
    """Three tasks, twice. The first always passes, the second fails in both ways, and the third is void once."""
    import pytest_statebench as sb

    from support.saved import DOMAIN, MARKUP, play, raising, saying

    agents = {
        (1, 1): saying(MARKUP),
        (1, 2): raising(RuntimeError(MARKUP)),
        (2, 1): raising(sb.InfrastructureError("the model is down")),
    }
    return play(tmp_path_factory.mktemp("played") / DOMAIN, tasks[:3], runs=2, agents=agents)


@pytest.fixture
def results(project, played):
    """A copy of `played` in the project's outputs/."""
    return type(played)(Path(shutil.copytree(played.path, Path("outputs", played.path.name))))
