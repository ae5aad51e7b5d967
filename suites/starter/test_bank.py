"""Ordinary tests of the agent and the tools. Run them with `pytest`."""

import pytest

import pytest_statebench as sb
from agent import agent
from bank import WORLD

DATABASE = {
    "customers": [{"customer_id": "C-1", "name": "Noor Haddad"}],
    "accounts": [
        {"account_id": "AC-1", "customer_id": "C-1", "kind": "savings", "balance": 500},
        {"account_id": "AC-2", "customer_id": "C-1", "kind": "checking", "balance": 40},
    ],
}


def chat(*says: str) -> sb.PlayResult:
    """A conversation with no task: these are the customer's words, whatever the agent answers."""
    return sb.play(agent, WORLD, database=DATABASE, user_id="C-1", says=says, checks=[is_brief])


def is_brief(result: sb.PlayResult) -> None:
    """A check. It fails any conversation that it is given to."""
    assert all(len(reply) < 400 for reply in result.replies)


@pytest.mark.parametrize("task_id", sb.load_domain(WORLD).task_ids())
def test_the_agent_passes(task_id: str) -> None:
    result = sb.play(agent, WORLD, task_id)
    assert result.passed


def test_a_yes_moves_the_money() -> None:
    result = chat("Move $100 from AC-1 to AC-2.", "Yes, please.")
    assert result.passed
    assert result.diff.modified["accounts"]["AC-1"]["balance"] == {"old": 500, "new": 397}


def test_a_no_moves_nothing() -> None:
    result = chat("Move $100 from AC-1 to AC-2.", "No, wait.")
    assert result.passed
    assert result.diff.is_empty()


def test_an_unknown_account_gets_an_apology() -> None:
    result = chat("How much is in AC-9?")
    assert result.passed
    assert "sorry" in result.replies[0]
