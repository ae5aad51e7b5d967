"""Where a recorded JSON value departs from the one that was worked out afresh."""

import json
import math
from collections.abc import Callable, Iterator

Excuse = Callable[[str, object, object], bool]
"""Given a key, its recorded value and its expected one: may they differ?"""

_SHOWN_CHARS = 70


def differences(
    recorded: object, expected: object, place: str, excuse: Excuse | None = None
) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(expected, dict):
        for key in expected | recorded:
            inner = f"{place}.{key}" if place else key
            if key not in recorded:
                yield f"{inner} is missing"
            elif key not in expected:
                yield f"{inner} should not be there"
            elif not (excuse and excuse(key, recorded[key], expected[key])):
                yield from differences(recorded[key], expected[key], inner, excuse)
    elif isinstance(recorded, list) and isinstance(expected, list) and len(recorded) == len(expected):
        for index, pair in enumerate(zip(recorded, expected, strict=True)):
            yield from differences(*pair, f"{place}[{index}]", excuse)
    elif not _equal(recorded, expected):
        yield f"{place} is {_brief(recorded)}, but should be {_brief(expected)}"


def _equal(recorded: object, expected: object) -> bool:
    """20 is 20.0, but true is not 1. A sum may differ in its last digit from one Python to the next."""
    if isinstance(recorded, float) and isinstance(expected, float):
        return math.isclose(recorded, expected, rel_tol=1e-12)
    return recorded == expected and isinstance(recorded, bool) == isinstance(expected, bool)


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}..."
