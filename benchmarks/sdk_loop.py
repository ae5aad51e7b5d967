"""The baseline: a plain openai SDK loop that sends a run's requests again, and does nothing else.

python -m benchmarks.sdk_loop REQUEST_LOG BASE_URL RUNS THREADS
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from openai import OpenAI

Request = dict[str, Any]


def episodes_in(log: Path) -> list[list[Request]]:
    """The log is of episodes played one after another. Each starts with the opening message alone."""
    episodes: list[list[Request]] = []
    for entry in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
        request = entry["request"]
        if entry["role"] == "agent" and not request["previous_response_id"] and len(request["input"]) == 1:
            episodes.append([])
        episodes[-1].append(request)
    return episodes


def replay(client: OpenAI, requests: list[Request]) -> None:
    response: Any = None
    for request in requests:
        if request.get("previous_response_id"):
            pairs = zip(request["input"], response.output, strict=True)
            outputs = [output | {"call_id": call.call_id} for output, call in pairs]
            request = request | {"previous_response_id": response.id, "input": outputs}
        response = client.responses.create(**request)


if __name__ == "__main__":
    log, url, runs, threads = sys.argv[1:]
    with OpenAI(base_url=url, api_key="dummy") as sdk, ThreadPoolExecutor(int(threads)) as pool:
        list(pool.map(partial(replay, sdk), episodes_in(Path(log)) * int(runs)))
