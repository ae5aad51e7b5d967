"""`statebench add-task`."""

import json
import shutil
from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.domains import find_world
from pytest_statebench.domains.environment import WorldEnvironment

from support import desk
from support.desk import DOMAIN, HOME, lock, write_task
from support.saved import edit

NOW = "2026-06-02T09:00:00"
RENEW = ("renew", {"loan_id": "L-1"})


@pytest.fixture
def add(project):
    """`add(customer, (agent, *calls), ...)` saves that conversation as a play with no task file, and adds it."""
    project.write("desk.py", desk.WORLD)

    def add(*talk, args=(), **keys):
        env, conversation = WorldEnvironment(find_world(DOMAIN), desk.DATABASE, NOW), []
        for item in talk:
            if isinstance(item, str):
                conversation.append({"role": "user", "content": item})
            else:
                calls = [
                    {"name": name, "arguments": given, "result": env.call(name, given)}
                    for name, given in item[1:]
                ]
                conversation.append({"role": "assistant", "content": item[0], "tool_calls": calls or None})
        saved = {
            "task_id": "play",
            "user_id": "M-1",
            "task_completion_pass": 1,
            "conversation": conversation,
            "state_diff": env.diff().to_dict(),
            "setting": {"database": desk.DATABASE, "now": NOW},
        }
        project.write("play.json", json.dumps(saved | keys))
        return project.statebench("add-task", "play.json", "--data", "data", "--domain", DOMAIN, *args)

    return add


def verdict(project, *talk):
    """Of an agent that takes these turns, whatever the customer says, on the folder's one task."""

    class Agent(sb.BaseAgent):
        def generate_next_turn(self, *, system_prompt, conversation, tools):
            turn = sum(item["role"] == "user" for item in conversation) - 1
            text, *calls = talk[turn] if turn < len(talk) else ["Anything else?"]
            if calls and conversation[-1]["role"] == "user":
                return {"tool_calls": [{"name": name, "arguments": given} for name, given in calls]}
            return {"text": text}

    return sb.run_bench(DOMAIN, Agent, control_mode="push", protocol="offline")["aggregate"]["passed"] > 0


def test_a_play_becomes_a_locked_task_in_a_new_folder(project, add, snapshot):
    added = add(
        "Renew L-1, s'il vous plaît.",
        ("It is late. Shall I charge $3?", ("get_loan", {"loan_id": "L-1"}), ("recall", {})),
        "Yes.",
        ("Done.", ("renew", {"loan": "L-1"}), RENEW, ("charge", {"loan_id": "L-1", "amount": 3})),
        "And take back L-2. [TASK_DONE]",
        ("Taken.", ("take_back", {"loan_id": "L-2"})),
        args=["--tells", "late"],
    )
    added.stdout.fnmatch_lines([f"added {HOME}/tasks/001-take_back.json to the test split*"])
    assert (HOME / "tasks/001-take_back.json").read_text("utf-8") == snapshot
    assert [desk.run(project, agent_class=agent).ret for agent in ("reference", "noop")] == [0, 1]


def test_the_task_lets_an_agent_take_more_turns_but_not_do_less(project, add):
    back = ("take_back", {"loan_id": "L-2"})
    add("Renew L-1.", ("Done.", RENEW), "Take back L-2.", ("Done.", back), "[TASK_DONE]")
    assert verdict(project, ["Sure?"], ["Done.", RENEW], ["Sure?"], ["Done.", back])
    assert not verdict(project, ["Done.", RENEW], ["Done."])


def test_what_noop_would_pass_is_refused_with_the_check_to_add(project, add):
    talk = "When is L-1 due?", ("On June 1.", ("get_loan", {"loan_id": "L-1"})), "[TASK_DONE]"
    refused = add(*talk)
    assert (refused.ret, Path("data").exists()) == (4, False)
    refused.stderr.fnmatch_lines(["*does nothing would pass*--tells PHRASE*On June 1.*--calls get_loan"])
    add(*talk, args=["--tells", "July"]).stderr.fnmatch_lines(["*fails its own task*", "*July*"])
    add(*talk, args=["--calls", "get"]).stderr.fnmatch_lines(["*the new tasks/*unknown tool 'get'*"])
    assert add(*talk, args=["--tells", "June 1"]).ret == add(*talk, args=["--calls", "get_loan"]).ret == 0
    add(*talk, args=["--calls", "get_loan"]).stderr.fnmatch_lines(
        ["*this very task already, as 002-get_loan"]
    )


def test_a_customer_may_repeat_itself_and_new_records_may_be_twins(project, add):
    fines = [("", ("charge", {"loan_id": name, "amount": 3})) for name in ("L-1", "L-2")]
    added = add("Fine me.", ("L-1?",), "Yes", fines[0], "Yes", fines[1], args=["--split=train", "--id=twins"])
    added.stdout.fnmatch_lines(["added *twins.json to the train split*", "note: the customer repeats*"])
    assert desk.run(project, split="train").ret == 0
    assert Path("data/train_task_trajectories/desk/twins.json").is_file()


@pytest.mark.parametrize(
    ("keys", "args", "message"),
    [
        ({"task_completion_pass": 0, "verdict": "fail"}, [], "*play.json failed*"),
        ({"task_completion_pass": None, "verdict": "void"}, [], "*play.json is void*"),
        ({"conversation": [{"role": "user"}]}, [], "*play.json: conversation.0.content: *"),
        (
            {"conversation": [{"role": "user", "content": "Hello?"}] * 2},
            [],
            "*play.json: conversation: must be*",
        ),
        ({"setting": {"database": {"loans": [{}]}, "now": NOW}}, [], "*the database: loans: row 1*"),
        ({"setting": "the agent's own"}, [], "*cannot find what play.json started from*--from"),
        ({"state_diff": sb.StateDiff().to_dict()}, [], "*fails its own task: the final state is wrong"),
        ({}, ["--id=../up"], "*the id '../up' must be*"),
        ({}, ["--data=bundled:hard"], "*name a folder of your own*"),
        ({}, ["--id=OLD"], "*old.json exists*"),
        ({}, ["--tells=$"], "*the phrase '$' has no letter*"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(project, add, keys, args, message):
    write_task(project, "old")
    lock(project)
    before = {path: path.read_bytes() for path in Path("data").rglob("*.*")}
    refused = add("Renew L-1.", ("Done.", RENEW), args=args, **keys)
    refused.stderr.fnmatch_lines([message])
    assert (refused.ret, {path: path.read_bytes() for path in Path("data").rglob("*.*")}) == (4, before)


def test_it_locks_no_other_edit_and_cuts_no_conversation_short(project, add):
    talk = [part for word in "abcdefghijklmno" for part in (f"{word}?", ("Yes.",))]
    add("Renew L-1.", ("Done.", RENEW), *talk[2:]).stderr.fnmatch_lines(["*too long*turn 14"])
    write_task(project, "old")
    lock(project)
    write_task(project, "old", state_requirements=[])
    add("Renew L-1.", ("Done.", RENEW)).stderr.fnmatch_lines(["*does not match tasks/old.json*"])


def test_an_episode_of_a_run_starts_from_its_task_as_that_was_played(project):
    project.write("desk.py", desk.WORLD)
    write_task(project, "7")
    lock(project)
    desk.run(project)
    shutil.copytree("data", "then")
    edit(HOME / "task_envs/7.json", lambda database: database["loans"].pop())
    lock(project)
    command = ["add-task", "outputs/desk/run1/7.json", "--data=data"]
    project.statebench(*command).stderr.fnmatch_lines(["*'desk' is not a known domain*"])
    project.statebench(*command, "--domain", DOMAIN).stderr.fnmatch_lines(
        ["*7 in *data has been edited since*"]
    )
    assert project.statebench(*command, "--domain", DOMAIN, "--from=then").ret == 0
    assert project.json(HOME / "task_envs/008-renew.json") == desk.DATABASE


@pytest.mark.parametrize("domain", ["travel", "customer_support", "shopping_assistant"])
def test_a_bundled_episode_keeps_the_checks_of_its_task(project, domain):
    bundled = sb.load_domain(domain)
    names = bundled.task_ids("test")[:3]
    project.pytest(domain=domain, tasks=",".join(names), num_runs=1, agent_class="reference")
    for name in names:
        added = project.statebench(
            "add-task", f"outputs/{domain}/run1/{name}.json", "--data=mine", "--id", name
        )
        assert added.ret == 0, added.stderr.str()
        assert sb.load_domain(domain, "mine").task(name).extra.get("checks") == bundled.task(name).extra.get(
            "checks"
        )
