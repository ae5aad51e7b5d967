"""A Learning Track baseline that needs no model to learn: past procedures, found by keyword."""

import json
import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import bm25s

from pytest_statebench import StateBenchAgent

Json = dict[str, Any]

# Train trajectories carry no score, and some of them are failures.
CAVEAT = "A past case, not known to have ended well. Check its ids and amounts afresh."
MAX_STEPS = 20
MAX_POINTS = 4
MAX_LINE_CHARS = 300
_STOPWORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)


class BM25MemoryAgent(StateBenchAgent):
    def __init__(self, *args: Any, learnings_path: Path, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.library = open_library(Path(learnings_path))

    def retrieve_learnings(self, query: str, top_k: int = 3) -> list[str]:
        return [f"{CAVEAT}\n{entry['procedure']}" for entry in self.library.search(query, top_k)]

    @staticmethod
    def build_learnings(train_trajectories_dir: Path, output_path: Path) -> None:
        entries = []
        for file in sorted(Path(train_trajectories_dir).glob("*.json")):
            conversation = json.loads(file.read_bytes())["conversation"]
            entries.append({"task_id": file.stem, "procedure": distil(conversation)})
        Path(output_path).write_bytes(json.dumps(entries, indent=2).encode())


class Library:
    """An index that is only read once it is built, so every episode and thread can share it."""

    def __init__(self, entries: list[Json]) -> None:
        self._entries = entries
        self._index = bm25s.BM25()
        self._index.index([words(entry["procedure"]) for entry in entries], show_progress=False)

    def search(self, query: str, top_k: int) -> list[Json]:
        """The best matches first. An entry that shares no word with the query is no match."""
        if not (terms := words(query)):
            return []
        scores = self._index.get_scores(terms)
        best = sorted(range(len(scores)), key=lambda position: -scores[position])[:top_k]
        return [self._entries[position] for position in best if scores[position] > 0]


_opening = threading.Lock()


def open_library(path: Path) -> Library:
    """Each episode gets a new agent, so the index lives here. The lock makes the first ones wait for it."""
    with _opening:
        return _read_library(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _read_library(path: Path, modified: int) -> Library:
    return Library(json.loads(path.read_bytes()))


def distil(conversation: list[Json]) -> str:
    """One trajectory as a short procedure."""
    messages = [item for item in conversation if item["role"] != "system"]
    calls = [call for item in messages for call in item.get("tool_calls") or ()]
    calls = [call for call in calls if call["name"] != "retrieve_learnings"]
    said = " ".join(item["content"] for item in messages)
    steps = [step for step, _ in groupby(map(_step, calls))]
    if len(steps) > MAX_STEPS:
        # The last steps are the ones that act, so it is the middle that goes.
        steps[MAX_STEPS // 2 : -MAX_STEPS // 2] = ["..."]
    lines = [
        f"Request: {_short(messages[0]['content'])}",
        f"Tools, in order: {' > '.join(steps) or 'none'}",
        *(f"Policy: {_short(rule)}" for rule in _most_discussed(_rules(calls), said)),
        *(f"Error met: {_short(error)}" for error in list(dict.fromkeys(_errors(calls)))[:MAX_POINTS]),
    ]
    return "\n".join(lines)


def words(text: str) -> list[str]:
    """Letters only: an id or an amount from another case matches by accident."""
    return [word for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if word not in _STOPWORDS]


def _step(call: Json) -> str:
    """The tool, the arguments that say why it was called, and what came of it."""
    why = [
        f"{name}={value}" for name, value in call["arguments"].items() if name.endswith(("topic", "reason"))
    ]
    result = _result(call)
    outcome = "error" if "error" in result else result.get("status")
    return str(call["name"]) + (f"({', '.join(why)})" if why else "") + (f" [{outcome}]" if outcome else "")


def _rules(calls: list[Json]) -> list[str]:
    policies = (_result(call) for call in calls if call["name"] == "get_policies")
    return [rule for policy in policies for rule in _texts(policy.get("rules"))]


def _texts(value: object, label: str = "") -> Iterator[str]:
    """The leaves of a policy, each with the key that it stands under."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, f"{key.replace('_', ' ')}: ")
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, label)
    elif value is not None:
        yield f"{label}{value}"


def _most_discussed(rules: list[str], said: str) -> list[str]:
    """A policy has many rules. Those whose words came up in the conversation are the ones that mattered."""
    spoken = set(words(said))

    def overlap(rule: str) -> float:
        own = set(words(rule))
        return len(own & spoken) ** 2 / (len(own) or 1)

    return sorted(dict.fromkeys(rules), key=overlap, reverse=True)[:MAX_POINTS]


def _errors(calls: list[Json]) -> Iterator[str]:
    for call in calls:
        result = _result(call)
        if problem := result.get("error") or (result.get("status") == "rejected" and result.get("reason")):
            yield f"{call['name']}: {problem}"


def _result(call: Json) -> Json:
    return call["result"] if isinstance(call["result"], dict) else {}


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MAX_LINE_CHARS else f"{line[: MAX_LINE_CHARS - 3]}..."
