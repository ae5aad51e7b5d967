"""A log of the episodes under way, which outlives a killed run and tells that its cost is only a floor."""

import json
from contextlib import suppress

from pytest_statebench.files import read_text
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.store import IN_FLIGHT, ResultsFolder


class InFlight:
    def __init__(self, folder: ResultsFolder) -> None:
        self._path = folder.path / IN_FLIGHT

    def note(self, slot: Slot, under_way: bool) -> None:
        with self._path.open("a", encoding="utf-8") as log:
            log.write(json.dumps([*slot, under_way]) + "\n")

    def slots(self) -> list[Slot]:
        """The episodes that started, and whose end nobody saw."""
        latest = {}
        for line in read_text(self._path).splitlines() if self._path.exists() else ():
            with suppress(ValueError):  # A kill may have torn the last line.
                task_id, run, under_way = json.loads(line)
                latest[Slot(task_id, run)] = under_way
        return [slot for slot, under_way in latest.items() if under_way]

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
