"""`sb.play`, and the checks in it."""

import dataclasses
import json
import os
import shutil
from decimal import Decimal
from functools import partial

import numpy
import pytest

import pytest_statebench as sb

from support.library import DATABASE, WORLD, Loan, chat, desk
from support.shop import Model, write_data

SHOP, TASK = "customer_support", "008-return_item"
KEY = "sk-test-9fQ2xLr7Vb4NwZ81kTe5"

pytestmark = pytest.mark.usefixtures("project")


class Mute(sb.BaseAgent):
    def generate_next_turn(self, *, system_prompt, conversation, tools):
        return sb.AgentTurnResponse("No.")


def raising(error):
    def agent_or_check(_):
        raise error

    return agent_or_check


def test_a_task_is_played_as_a_run_plays_it(project):
    project.pytest(domain=SHOP, tasks=TASK, num_runs=1, agent="reference")
    os.environ["STATE_BENCH_EVAL_MODEL"] = "never asked"
    sb.play("reference", SHOP, TASK).save("played/one.json")
    [run], played = project.trajectories(), project.json("played/one.json")
    varying = {"started_at", "duration_seconds", "provenance"}
    assert {key for key in run | played if run.get(key) != played.get(key)} <= varying
    assert played["provenance"]["setup"]["lock_digest"] == run["provenance"]["setup"]["lock_digest"]
    assert played["verdict"] == "pass"


def test_a_failure_has_its_reasons_and_its_conversation():
    result = sb.play(Mute, SHOP, TASK)
    assert (result.verdict, result.passed, bool(result)) == ("fail", False, False)
    assert {reason.partition(":")[0] for reason in result.reasons} == {"state", "conduct"}
    assert result.reasons[0] in result.explanation
    assert f"customer: {result.task.opening_message}\n   agent: No." in result.explanation


def test_a_world_with_no_files(project, snapshot):
    result = chat(says=["Hello.", "Renew L-1."], now="2027-01-02T09:00:00", checks=[lambda result: 3])
    assert result == snapshot
    assert result.calls == [
        {"name": "renew", "arguments": {"loan_id": "L-1"}, "result": {"loan_id": "L-1", "renewals": 2}}
    ]
    assert not list(project.path.iterdir())
    result.conversation.clear()
    result.save("one.json")
    saved = project.json("one.json")
    assert saved["setting"] == {"database": DATABASE, "now": "2027-01-02T09:00:00"}
    assert (len(saved["conversation"]), saved["user_id"], saved["ended_by"]) == (4, "M-1", "customer_done")


def test_an_async_agent():
    async def agent(turn):
        return desk(turn)

    assert chat(agent) == chat()


def test_tables_with_no_rows_may_be_left_out():
    assert chat(database={}, says=["Hello."]).to_dict()["setting"]["database"] == {"loans": []}


def test_every_line_is_said_however_many_there_are():
    assert len(chat(says=["Hello."] * 40).replies) == 40


def test_rows_may_be_records():
    assert chat(database={"loans": [Loan(loan_id="L-1")]}).replies == ["Renewal 1."]


def test_other_words_on_a_task_are_held_to_its_requirements():
    result = sb.play(Mute, SHOP, TASK, says=["Hello?", "Anyone?"])
    assert [item["content"] for item in result.conversation] == ["Hello?", "No.", "Anyone?", "No."]
    assert not result.passed


@pytest.mark.parametrize(("agent", "verdict"), [("reference", "pass"), ("noop", "fail")])
def test_a_task_that_is_in_no_file(agent, verdict):
    domain = sb.load_domain(SHOP)
    task = domain.task(TASK).model_copy(update={"task_id": "new"})
    assert sb.play(agent, SHOP, task, database=domain.database(task)).verdict == verdict


def test_an_agents_fault_fails_and_an_outage_raises():
    crashed = chat(raising(KeyError("loan")), checks=[raising(AssertionError("not run"))])
    assert (crashed.verdict, crashed.reasons) == ("fail", ["agent fault: KeyError: 'loan'"])
    assert __file__ in crashed.explanation
    assert __file__ not in repr(crashed)
    with pytest.raises(sb.InfrastructureError, match="the model is down"):
        chat(raising(sb.InfrastructureError("the model is down")))
    with pytest.raises(sb.InfrastructureError, match="the tool renew has a bug"):
        chat(says=["Renew L-9."])


def test_an_instance_is_played_once():
    agent = Mute()
    assert chat(agent).replies == ["No."]
    with pytest.raises(sb.BenchError, match="has been played"):
        chat(agent)


def test_an_instance_whose_tools_reach_another_database_is_refused():
    domain, agent = sb.load_domain(SHOP), Mute()
    agent.handlers = domain.environment(domain.task(TASK)).tool_handlers
    with pytest.raises(sb.BenchError, match="another task or database"):
        sb.play(agent, SHOP, TASK)


def test_the_live_protocol_and_the_built_in_agent(project):
    write_data(project.path / "data")
    project.serve(Model(), model="gpt-5.1")
    result = sb.play("StateBenchAgent", SHOP, "1-cancel_order", protocol="live", data="data")
    assert result.passed
    assert result.to_dict()["cost_usd"] > 0


def test_edited_data_is_seen(project):
    home = shutil.copytree(sb.load_domain(SHOP).folder.home, project.path / "data/domains" / SHOP)
    play = partial(sb.play, "noop", SHOP, TASK, data="data")
    file, opening = home / f"tasks/{TASK}.json", play().conversation[0]["content"]
    file.write_text(json.dumps(project.json(file) | {"opening_message": f"Ça va? {opening}"}))
    with pytest.raises(sb.BenchError, match=f"does not match tasks/{TASK}"):
        play()
    assert project.statebench("lock", "--domain", SHOP, "--data", "data").ret == 0
    assert play().conversation[0]["content"].startswith("Ça va?")
    with pytest.raises(sb.BenchError, match="does not match the role prompts"):
        sb.play("noop", dataclasses.replace(sb.load_domain(SHOP).world, agent_prompt="Hi"), TASK, data="data")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"agent": None}, "needs an agent"),
        ({"agent": "reference"}, "no solution"),
        ({"world": None}, "needs a domain"),
        ({"says": None}, "a task, or what the customer says"),
        ({"says": []}, "at least one"),
        ({"says": ["Hi", " "]}, "none blank"),
        ({"says": ["Bye [TASK_DONE]", "Wait"]}, "goes on after"),
        ({"database": {"loan": []}}, "unknown table 'loan'"),
        ({"database": {"loans": [{"loan_id": "L-1", "renewals": "x"}]}}, "loans.L-1.renewals"),
        ({"database": []}, "must be a dict"),
        ({"user_id": None}, "needs a user_id"),
        ({"now": "today"}, "now"),
        ({"task": "1-renew"}, "either"),
        ({"task": ["Hi"]}, "use says="),
        ({"protocol": "live"}, "drop them"),
        ({"checks": ["polite"]}, "module:function"),
        ({"checks": ["nowhere:polite"]}, "cannot load the check"),
        ({"checks": [lambda: None]}, "one argument"),
    ],
)
def test_what_cannot_be_played_is_refused(arguments, words):
    with pytest.raises(sb.BenchError, match=words):
        chat(**arguments)


async def refuses_later(result):
    return False


def yields(result):
    yield False


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (raising(AssertionError("too curt")), "too curt"),
        (lambda result: pytest.fail("too curt"), "too curt"),
        (lambda result: False, "it returned False"),
        (lambda result: numpy.float64(1) > 2, "it returned False"),
        (refuses_later, "it returned False"),
    ],
)
def test_a_check_fails_the_episode(check, reason):
    result = chat(checks=[check])
    assert (result.verdict, result.reasons) == ("fail", [f"check: {check.__name__}: {reason}"])


@pytest.mark.parametrize(
    "check",
    [
        raising(KeyError("x")),
        raising(SystemExit(0)),
        lambda result: pytest.skip(),
        lambda result: float("nan"),
        lambda result: float("inf"),
        lambda result: 10**400,
        lambda result: "too curt",
        lambda result: [],
        yields,
    ],
)
def test_a_check_with_no_verdict_is_no_pass(check):
    with pytest.raises(sb.InfrastructureError, match=f"the check {check.__name__} gave no verdict"):
        chat(checks=[check])


def test_numbers_are_scores_and_no_two_checks_share_a_name():
    def calls(result):
        return len(result.calls)

    world = dataclasses.replace(WORLD, checks=[calls])
    result = chat(
        world=world, checks=[calls, lambda result: 0, lambda result: Decimal("1.5"), lambda result: True]
    )
    assert (result.verdict, result.scores) == ("pass", {"calls": 1, "<lambda>": 0, "<lambda>_2": 1.5})


def test_a_check_changes_nothing_for_the_next_or_for_the_result():
    def vandal(result):
        result.calls[0]["result"].clear()
        result.diff.modified.clear()
        result.task.state_requirements.append({})
        result.to_dict()["conversation"].clear()
        return False

    seen, clean = [], chat()
    result = chat(checks=[vandal, seen.append])
    assert seen == [clean]
    assert (result.conversation, result.diff, result.task) == (clean.conversation, clean.diff, clean.task)


def test_a_bare_assert_says_what_it_found_where_pytest_has_not_rewritten_it(project):
    project.write(
        "plain_rules.py",
        """
        asked = []
        def brief(result):
            limit = 0
            assert (
                len(result.calls) <= limit or result.diff.is_empty() or asked.append(1) or len(asked) > 1
            )
        """,
    )
    explanation = chat(checks=["plain_rules.py:brief"]).explanation
    assert "check: brief: assert len(result.calls) <= limit or" in explanation
    for value in ("len(result.calls) = 1", "limit = 0", "result.diff = StateDiff(", "len(asked) = 1"):
        assert f"where {value}" in explanation


def test_a_check_sees_a_key_that_no_output_shows():
    def keeps_the_key(result):
        assert KEY not in result.replies[0], result.replies[0]

    os.environ["OPENAI_API_KEY"] = KEY
    leaked = chat(lambda turn: f"{desk(turn)} \x1b[2J{KEY}", checks=[keeps_the_key])
    crashed = chat(raising(ValueError(KEY)))
    with pytest.raises(sb.InfrastructureError) as outage:
        chat(raising(sb.InfrastructureError(KEY)))
    assert not leaked.passed
    assert "\x1b" not in leaked.explanation
    shown = [(one, one.explanation, one.to_dict()) for one in (leaked, crashed)]
    assert KEY[:12] not in f"{shown} {outage.value}"
