"""A Learning Track baseline to beat, or to copy: a model distils rules from each trajectory."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import bm25s

from pytest_statebench import StateBenchAgent

Json = dict[str, Any]

WORKERS = 8
MAX_RULES = 5
MAX_RESULT_CHARS = 2000
PROMPT = f"""\
You are writing a handbook for a customer service agent, from one past conversation and its tool calls.
The conversation may have gone wrong: trust the policies and the errors that tools returned over what the agent said.

Answer in JSON: {{"situation": "...", "rules": ["..."]}}
- situation: one sentence on the kind of request, in the words that a customer would use.
- rules: at most {MAX_RULES}, each of the form "When ..., do ...". Say which tool to call before which, which policy
  decides the case and how a figure is worked out, what to tell the customer before acting, and which mistake to avoid.
  A rule must hold for other customers, so leave out this one's names, ids, dates and totals.
If the conversation teaches nothing, give no rules."""


class RulesMemoryAgent(StateBenchAgent):
    def __init__(self, *args: Any, learnings_path: Path, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        with _opening:
            self.lessons, self.index = _open(learnings_path, learnings_path.stat().st_mtime_ns)

    def retrieve_learnings(self, query: str, top_k: int = 3) -> list[str]:
        if not (terms := _terms(query)):
            return []
        ranked = sorted(zip(self.index.get_scores(terms), self.lessons, strict=True), reverse=True)
        return [lesson for score, lesson in ranked[:top_k] if score > 0]

    @staticmethod
    def build_learnings(train_trajectories_dir: Path, output_path: Path, client: Any, work_dir: Path) -> None:
        files = sorted(train_trajectories_dir.glob("*.json"))
        with ThreadPoolExecutor(WORKERS) as pool:
            answers = list(pool.map(partial(_distil, client, work_dir), files))
        if not (lessons := list(dict.fromkeys(filter(None, map(_lesson, answers))))):
            raise ValueError(f"the model gave no rule for any trajectory; its answers are in {work_dir}")
        output_path.write_bytes(json.dumps(lessons, indent=2).encode())


def _distil(client: Any, work_dir: Path, file: Path) -> Json:
    """Each answer is kept as it comes, so that after a crash only the rest are paid for."""
    kept = work_dir / file.name
    if not kept.exists():
        transcript = "\n".join(map(_as_text, json.loads(file.read_bytes())["conversation"]))
        draft = kept.with_suffix(".tmp")
        draft.write_bytes(json.dumps(client.complete_json(transcript, system_prompt=PROMPT)).encode())
        draft.replace(kept)
    answer: Json = json.loads(kept.read_bytes())
    return answer


def _as_text(message: Json) -> str:
    calls = (
        f"tool {call['name']}({json.dumps(call['arguments'])}) -> {json.dumps(call['result'])[:MAX_RESULT_CHARS]}"
        for call in message.get("tool_calls") or ()
    )
    return "\n".join([*calls, f"{message['role']}: {message['content']}"])


def _lesson(answer: Json) -> str | None:
    given = answer.get("rules")
    rules = [
        rule
        for rule in (given if isinstance(given, list) else [given])
        if isinstance(rule, str) and rule.strip()
    ]
    heading = f"Rules from a past case. {answer.get('situation') or ''}".strip()
    return "\n- ".join([heading, *rules[:MAX_RULES]]) if rules else None


_opening = threading.Lock()


@lru_cache(maxsize=16)
def _open(path: Path, modified: int) -> tuple[list[str], Any]:
    """Each episode gets a new agent, so the index lives here."""
    lessons, index = json.loads(path.read_bytes()), bm25s.BM25()
    index.index(list(map(_terms, lessons)), show_progress=False)
    return lessons, index


def _terms(text: str) -> list[str]:
    return list(bm25s.tokenize(text, stopwords="en_plus", return_ids=False, show_progress=False)[0])
