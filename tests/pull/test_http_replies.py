"""What the kind `http` does with replies that it must not take."""

import gzip
import json

import pytest

from support.server import ModelServer, raw

LARGE = json.dumps({"state": 0, "obs": "x" * 2**21}).encode()


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (raw(LARGE), "more than the limit of 1 MiB"),
        (raw(gzip.compress(LARGE), headers={"Content-Encoding": "gzip"}), "more than the limit of 1 MiB"),
        (raw(b"", 307, {"Location": "/reset"}), "answered 307"),
    ],
    ids=["large", "large once unpacked", "redirect"],
)
def test_it_voids_and_is_not_asked_for_again(play, monkeypatch, reply, words):
    monkeypatch.setattr("pytest_statebench.pull.envs.http.MAX_REPLY_BYTES", 2**20)
    with ModelServer(lambda request: reply) as server:
        row = play("http", "noop", {"url": server.url})
    assert (row["verdict"], words in row["error"], len(server.requests)) == ("void", True, 1)
