"""Async agents of every style, on the loop that they share."""

import asyncio
import threading
import time

import pytest

import pytest_statebench as sb

from support import solver


def push(agent, tasks=1, **options):
    options = {"protocol": "offline", "tasks": solver.some_tasks(tasks)} | options
    return sb.run_bench("customer_support", agent, control_mode="push", **options)["per_task"]


def verdicts(rows):
    return [row["verdict"] for row in rows]


class Stepping(sb.BaseAgent):
    async def generate_next_turn(self, *, system_prompt, conversation, tools):
        await asyncio.sleep(0)
        return solver.next_step(system_prompt, conversation)


class Acting(sb.BaseAgent):
    def __init__(self, client, system_prompt, tools, tool_handlers):
        self.prompt, self.handlers = system_prompt, tool_handlers

    async def act(self, conversation):
        made = []
        while (step := solver.next_step(self.prompt, [*conversation, *made])).tool_calls:
            for one in step.tool_calls:
                result = await asyncio.to_thread(self.handlers[one.name], one.arguments)
                made.append({"role": "assistant", "tool_calls": [vars(one) | {"result": result}]})
        return step.text, [item["tool_calls"][0] for item in made], []


@pytest.mark.parametrize("agent", [Stepping, Acting])
def test_a_class_may_be_async(project, agent):
    assert verdicts(push(agent, 20, num_workers=16)) == ["pass"] * 20


def test_a_policy_may_be_async(project):
    async def policy(obs):
        return solver.next_step(obs["system_prompt"], obs["conversation"])

    async def stays(obs):
        return "0"

    rows = sb.run_bench("customer_support", policy, protocol="offline", tasks=solver.some_tasks(2))[
        "per_task"
    ]
    assert verdicts(rows) == ["pass"] * 2
    scores = [sb.run_bench("pull_starter", one)["per_task"] for one in (stays, lambda obs: "0")]
    assert scores[0] == scores[1]


@pytest.mark.parametrize("writes", [False, True])
def test_an_async_memory_tool_may_only_read(project, writes):
    task = next(task for task in solver.tasks() if task.state_requirements)

    class Remembering(Stepping):
        def __init__(self, client, system_prompt, tools, tool_handlers):
            self.handlers = tool_handlers

        async def recall(self, arguments):
            await asyncio.sleep(0)
            for call in (call for turn in task.extra["solution"] for call in turn.get("calls", ()) if writes):
                self.handlers[call["name"]](call["arguments"])
            return ["Be kind."]

        def memory_tool_handlers(self):
            return {"recall": self.recall}

        async def generate_next_turn(self, *, conversation, **rest):
            latest = conversation[-1]
            if latest["role"] == "tool":
                raise RuntimeError(latest["content"][0]["result"])
            return {"tool_calls": [{"name": "recall"}]}

    [row] = sb.run_bench("customer_support", Remembering, control_mode="push", tasks=task.task_id)["per_task"]
    assert ("must be read-only" if writes else "Be kind.") in row["result"]["explanation"]


def test_one_that_waits_for_ever_fails_and_is_cancelled(project):
    cancelled = threading.Event()

    async def agent(turn):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    [row] = push(agent, timeout=0.2)
    assert (row["verdict"], "timed out" in row["result"]["explanation"]) == ("fail", True)
    assert cancelled.wait(60)


def test_threads_of_many_episodes_do_not_queue(project):
    together = threading.Barrier(40)

    class Waiting(Stepping):
        async def prepare_conversation(self, conversation):
            if len(conversation) == 1:
                await asyncio.to_thread(together.wait, 60)
            return conversation

    assert verdicts(push(Waiting, 40, num_workers=40)) == ["pass"] * 40


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("block", "workers"), [(lambda: time.sleep(600), 3), (spin, 1)], ids=["sleep", "spin"]
)
def test_one_that_blocks_the_loop_fails_alone(project, block, workers):
    ids, began = [task.task_id for task in solver.tasks()[:6]], []

    class Blocking(Stepping):
        async def prepare_conversation(self, conversation):
            began.append(self)
            while len(set(began)) < workers:
                await asyncio.sleep(0.01)
            if self.runtime_context.task_id == ids[0]:
                block()
            elif self.runtime_context.task_id in ids[:workers]:
                await asyncio.Event().wait()
            return conversation

    rows = push(Blocking, 6, num_workers=workers, timeout=2)
    assert verdicts(rows) == ["fail", *["void"] * (workers - 1), *["pass"] * (6 - workers)]
    assert all("blocked the event loop" in row["error"] for row in rows[1:workers])


def test_one_that_holds_the_loop_for_a_while_harms_nobody(project):
    class Slow(Stepping):
        async def prepare_conversation(self, conversation):
            if len(conversation) == 1:
                time.sleep(0.4)
            return conversation

    # Together they hold it for longer than any one of them may take.
    assert verdicts(push(Slow, 8, num_workers=8, timeout=2.5)) == ["pass"] * 8
