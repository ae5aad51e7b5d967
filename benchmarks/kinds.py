"""What each kind of agent adds to an episode, in CPU time of the process that runs the benchmark.

python -m benchmarks.kinds [--rounds N]

Every agent makes one tool call in each turn and then speaks, so all play the same conversations. The model and the
services run in processes of their own, and are not counted. It needs the `dev` extra and Node.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import Process, SimpleQueue
from pathlib import Path
from statistics import median
from typing import Any

import pytest_statebench as sb

ROOT = Path(__file__).resolve().parents[1]
TASKS = sb.load_domain("customer_support").task_ids("test")[:20]
LOOK_UP: dict[str, Any] = {"name": "get_policies", "arguments": {"topic": "refund"}}
WORDS = "Let me think about that."


class Stepping(sb.BaseAgent):
    def generate_next_turn(self, *, system_prompt: str, conversation: list[Any], tools: list[Any]) -> Any:
        return {"text": WORDS} if conversation[-1]["role"] == "tool" else {"tool_calls": [LOOK_UP]}


def function(turn: sb.Turn) -> str:
    # It asks for all that a class is handed.
    assert turn.conversation
    assert turn.tools
    turn.call(**LOOK_UP)
    return WORDS


async def coroutine(turn: sb.Turn) -> str:
    return function(turn)


def serve_model(urls: "SimpleQueue[str]") -> None:
    tools = runpy.run_path(str(ROOT / "tests/support/server.py"))

    def answer(request: Any) -> Any:
        server.requests.clear()
        last = (request.body.get("messages") or request.body["input"])[-1]
        if last.get("role") != "user" or str(last["content"]).startswith("Tool '"):
            return tools["say"](WORDS)
        return tools["call"](**LOOK_UP) if "tools" in request.body else tools["say"](json.dumps(LOOK_UP))

    server = tools["ModelServer"](answer)
    urls.put(f"{server.url}/v1")
    server.serve_forever()


@contextmanager
def service(*command: str) -> Iterator[str]:
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def milliseconds(agent: object) -> tuple[float, int]:
    """For an episode; and the number of turns in all, which shows that the work was the same."""
    began = time.process_time()
    document = sb.run_bench("customer_support", agent, control_mode="push", protocol="offline", tasks=TASKS)
    turns = sum(row["result"]["components"]["turns"] for row in document["per_task"])
    return 1000 * (time.process_time() - began) / len(TASKS), turns


def main(rounds: int) -> None:
    urls: SimpleQueue[str] = SimpleQueue()
    Process(target=serve_model, args=[urls], daemon=True).start()
    url = urls.get()
    for prefix in ("OPENAI", "CHAT", "STATE_BENCH_AGENT"):
        os.environ |= {f"{prefix}_BASE_URL": url, f"{prefix}_API_KEY": "dummy", f"{prefix}_MODEL": "gpt-5.1"}
    os.environ["PORT"] = "0"
    with ExitStack() as stack:
        kinds = {
            "`BaseAgent`, no model": Stepping,
            "Function, no model": function,
            "Async function, no model": coroutine,
            "HTTP service": stack.enter_context(service("node", "agents/http_example.mjs")),
            "A2A service": stack.enter_context(service(sys.executable, "agents/a2a_example.py")),
            "`StateBenchAgent`": "StateBenchAgent",
            "Async function on the openai SDK": "agents.function_example:agent",
            "OpenAI Agents SDK": "agents.openai_agents_example:agent",
            "Pydantic AI": "agents.pydantic_ai_example:agent",
            "LangGraph": "agents.langgraph_example:agent",
        }
        # The first round loads the libraries, and is left out.
        _, *played = ({kind: milliseconds(agent) for kind, agent in kinds.items()} for _ in range(rounds + 1))
    if len({turns for one in played for _, turns in one.values()}) > 1:
        raise SystemExit(f"the kinds did not play the same conversations: {played[0]}")
    costs = {kind: median(one[kind][0] for one in played) for kind in kinds}
    base = next(iter(costs.values()))
    print("| Agent | CPU an episode | Against `BaseAgent` |\n| --- | --- | --- |")
    for kind, cost in costs.items():
        print(f"| {kind} | {cost:.1f} ms | {cost / base:.2f} |")
    print(f"\n{played[0]['LangGraph'][1] / len(TASKS):.1f} turns an episode")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    main(parser.parse_args().rounds)
