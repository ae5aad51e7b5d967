"""Choosing and ordering tasks by a hash of their ids, which is the same on every machine and in every release."""

import math
from collections.abc import Iterable, Sequence

from pytest_statebench.files import digest


def shuffled(task_ids: Iterable[str], seed: str) -> list[str]:
    """Any two tasks keep their order, whichever others come or go."""
    return sorted(task_ids, key=lambda task_id: digest(f"{seed}:{task_id}".encode(errors="replace")))


def dev_of(train: Sequence[str]) -> list[str]:
    """A fifth of the train split, in its order."""
    chosen = set(shuffled(train, "dev")[: math.ceil(len(train) / 5)])
    return [task_id for task_id in train if task_id in chosen]


def online_order(task_ids: Iterable[str], run: int) -> list[str]:
    return shuffled(task_ids, f"online {run}")
