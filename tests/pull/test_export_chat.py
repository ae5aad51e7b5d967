"""`statebench export-train --format chat`"""

import json
from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.domains import find_world
from pytest_statebench.protocols.official.checkout import forget_checkout

from support import checkout, shop
from support.server import call, calls, error, in_turn, say

POLICY, PREVIEW, CONFIRM = shop.solution(2)


@pytest.fixture
def record(project):
    """Plays the train tasks, which are numbers 2 to 4, into ./results."""
    shop.write_data(project.path / "data", test=1, train=3)

    def record(agent=sb.StateBenchAgent, tasks=(2,), **options):
        ids = [shop.task_id(n) for n in tasks]
        options = {"data": "data", "tasks": ids, "output_dir": "results", "num_workers": 1} | options
        return sb.run_bench("customer_support", agent, control_mode="push", **options)

    return record


@pytest.fixture
def export(project):
    def export(*flags, output="train.jsonl"):
        result = project.statebench("export-train", "results", "--format=chat", f"--output={output}", *flags)
        result.examples = read(output) if result.ret == 0 else None
        return result

    return export


def read(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def outline(example):
    """For each message of the agent's, the names of its calls, or else its text."""
    return [
        [call["function"]["name"] for call in message.get("tool_calls", ())] or message["content"]
        for message in example["messages"]
        if message["role"] == "assistant"
    ]


def test_each_step_is_a_message_in_either_form(project, record, export, snapshot):
    steps = [
        calls(POLICY, PREVIEW, text="One moment."),
        call("teleport"),
        call(*CONFIRM),
        say("Voilà \ud800"),
    ]
    project.serve(shop.Model(agent=in_turn(*steps)))
    record()
    [ours], [theirs] = export().examples, export("--openai", output="openai.jsonl").examples
    assert outline(ours) == [["get_policies", "cancel_order"], ["cancel_order"], "Voilà ?"]
    [single] = export("--single-calls", output="single.jsonl").examples
    assert outline(single) == [["get_policies"], ["cancel_order"], ["cancel_order"], "Voilà ?"]
    assert json.dumps(single).count("One moment.") == 1
    assert list(ours) == list(theirs) == ["messages", "tools"]
    assert ours["tools"] == theirs["tools"]
    flat = [{"type": tool["type"], **tool["function"]} for tool in ours["tools"]]
    assert flat == [tool.schema() for tool in find_world("customer_support").tools]
    [saved] = project.trajectories("results")
    for example in (ours, theirs):
        assert "2026-03-02T09:00:00" in example["messages"][0].pop("content")
        results = [json.loads(one.pop("content")) for one in example["messages"] if one["role"] == "tool"]
        assert results == [call["result"] for call in saved["conversation"][1]["tool_calls"]]
    assert {"trl": ours["messages"], "openai": theirs["messages"]} == snapshot


class Stepwise(sb.BaseAgent):
    def generate_next_turn(self, *, conversation, **kwargs):
        steps = [[POLICY, PREVIEW], [CONFIRM], []][len(conversation) // 2]
        return {"text": "Done." * (not steps), "tool_calls": [sb.AgentToolCallRequest(*one) for one in steps]}


class OwnLoop(sb.BaseAgent):
    def __init__(self, client, system_prompt, tools, tool_handlers, **kwargs):
        super().__init__()
        self.handlers = tool_handlers

    def act(self, conversation):
        made = [
            {"name": name, "arguments": arguments, "result": self.handlers[name](arguments)}
            for name, arguments in shop.solution(2)
        ]
        return "Done.", [{"name": "ponder"}, *made], []


def test_a_stepwise_agents_steps_are_kept(project, record, export):
    project.serve(shop.Model())
    record(Stepwise)
    assert outline(export().examples[0]) == [["get_policies", "cancel_order"], ["cancel_order"], "Done."]


@pytest.mark.parametrize("with_events", [True, False])
def test_calls_are_never_put_together_on_a_guess(project, record, export, with_events):
    project.serve(shop.Model())
    record(OwnLoop)
    if not with_events:  # As the first release wrote it.
        [saved] = project.trajectories("results")
        del saved["events"]
        project.write(f"results/run1/{shop.task_id(2)}.json", json.dumps(saved))
    result = export()
    assert outline(result.examples[0]) == [["get_policies"], ["cancel_order"], ["cancel_order"], "Done."]
    assert "tools that are not the domain's: ponder" in result.stdout.str()


def test_only_passes_are_exported_unless_asked_and_a_void_never(project, record, export):
    def agent(request):
        return (
            error(503)
            if request.body["previous_response_id"] is None and shop.number_of(request) == 4
            else None
        )

    project.serve(shop.Model(lazy=[3], agent=agent))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pytest_statebench.clients.meter.Meter.pause", lambda self, seconds: None)
        record(tasks=(2, 3, 4), num_runs=2)
    result = export()
    assert [example["messages"][1]["content"][14:19] for example in result.examples] == ["ORD-2"]
    assert result.outlines[-1] == "left out: 2 failed, 1 repeated, 2 void"
    examples = export("--include-failed", output="all.jsonl").examples
    assert [example["messages"][1]["content"][14:19] for example in examples] == ["ORD-2", "ORD-3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": (1, 2)}, "not in the train split (1-cancel_order)"),
        ({"agent": "noop"}, "no episode to export: 1 failed"),
    ],
)
def test_test_tasks_and_an_empty_export_are_refused(project, record, export, options, message):
    project.serve(shop.Model())
    record(**options)
    result = export()
    assert (result.ret, Path("train.jsonl").exists()) == (4, False)
    assert message in result.stderr.str()


def test_a_damaged_conversation_is_named(project, record, export):
    project.serve(shop.Model())
    record()
    [saved] = project.trajectories("results")
    del saved["conversation"][1]["content"]
    project.write(f"results/run1/{shop.task_id(2)}.json", json.dumps(saved))
    assert "2-cancel_order.json: conversation.1.content" in export().stderr.str()


def test_several_domains_make_one_file_which_is_never_overwritten(project):
    for name in ("travel", "shopping_assistant"):
        tasks = sb.load_domain(name).task_ids("train")[:2]
        sb.run_bench(name, "reference", control_mode="push", tasks=tasks, output_dir=f"outputs/{name}")
    command = ["export-train", "outputs", "--format=chat", "--output-dir=sft"]
    assert project.statebench(*command).ret == 0
    examples = read("sft/train.jsonl")
    assert (len(examples), len({json.dumps(example["tools"]) for example in examples})) == (4, 2)
    assert "already exists" in project.statebench(*command).stderr.str()
    assert "go with --format chat" in project.statebench("export-train", "outputs", "--output=x").stderr.str()


def test_official_results_get_the_checkouts_prompt_and_tools(project):
    root, server = checkout.write_checkout(project.path / "STATE-Bench"), project.serve(checkout.play())
    options = {"protocol": "official", "data": root, "split": "train", "output_dir": "results"}
    command = ["export-train", "results", "--format=chat", "--output-dir=."]
    try:
        sb.run_bench("travel", "StateBenchAgent", control_mode="push", **options)
        assert "name one that you trust with --data" in project.statebench(*command).stderr.str()
        assert project.statebench(*command, "--data", root).ret == 0
    finally:
        forget_checkout()
    [example], sent = read("train.jsonl"), server.requests[0].body
    assert example["messages"][0]["content"] == sent["instructions"]
    assert [{"type": "function", **tool["function"]} for tool in example["tools"]] == sent["tools"]
