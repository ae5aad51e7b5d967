"""What a report holds and does not show at once. It is compressed, and the page unpacks it a task at a time."""

import base64
import json
import zlib

from pytest_statebench.records.transcript import Json, plain


def pack(value: object) -> str:
    try:
        text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    except ValueError:
        # NaN is not JSON, and a browser would refuse the whole task for it.
        text = json.dumps(plain(value))
    return base64.b64encode(zlib.compress(text.encode())).decode()


def pack_task(runs: dict[int, Json], baseline: dict[int, Json]) -> str:
    """Tools' results are most of a task's bulk and much the same in each run, so each is kept once."""
    results: dict[str, tuple[int, object]] = {}

    def pooled(item: Json) -> Json:
        if "result" not in item:
            return item
        position, _ = results.setdefault(repr(item["result"]), (len(results), item["result"]))
        return item | {"result": position}

    def lean(shown: Json) -> Json:
        return shown | {
            "turns": [turn | {"work": list(map(pooled, turn["work"]))} for turn in shown["turns"]]
        }

    sides = {
        name: {run: lean(shown) for run, shown in side.items()}
        for name, side in (("runs", runs), ("baseline", baseline))
    }
    return pack(sides | {"results": [result for _, result in results.values()]})
