"""The plugin proper. `entry` calls in here only when a run is asked for, or a test uses what is ours."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from pytest_statebench.aliases import register_aliases
from pytest_statebench.errors import BenchError
from pytest_statebench.importing import share_agents_package
from pytest_statebench.redaction import printable
from pytest_statebench.variables import load_dotenv


def before_conftests(config: pytest.Config) -> None:
    """A conftest.py may import agents that were written for STATE-Bench, and they may read variables."""
    with usage_errors():
        load_dotenv(config.rootpath)
        register_aliases()
        share_agents_package()


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        raise pytest.UsageError(printable(str(error))) from None
