"""`-s`: each turn is printed as it happens."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest


class Live:
    """It writes from a thread of its own, so that a slow terminal takes none of an agent's time."""

    def __init__(self, write: Callable[[str], object]) -> None:
        self._write, self._thread = write, ThreadPoolExecutor(1, "statebench-live")

    def say(self, text: str) -> None:
        with suppress(RuntimeError):  # An agent that was given up on may outlive the run.
            self._thread.submit(self._write, text)

    def catch_up(self) -> None:
        self._thread.submit(lambda: None).result()

    def close(self) -> None:
        self._thread.shutdown()


def write_lines(config: pytest.Config, text: str) -> None:
    if config.pluginmanager.has_plugin("terminalreporter"):
        writer = config.get_terminal_writer()
        writer.write("\n" * bool(writer.width_of_current_line) + f"{text}\n", flush=True)
