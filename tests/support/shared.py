"""STATE-Bench's data and recorded behaviour, when a copy lies beside the checkout."""

import gzip
import json
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / "shared"
OFFICIAL = SHARED / "official"
CONFORMANCE = SHARED / "conformance"

needs_shared = pytest.mark.skipif(
    not OFFICIAL.is_dir(), reason="needs STATE-Bench's data beside the checkout"
)


def recorded_cases(name):
    with gzip.open(CONFORMANCE / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
