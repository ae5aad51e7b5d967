"""An agent with no model in it, so that everything runs with no key. Put your own in its place."""

import re

import pytest_statebench as sb


def agent(turn: sb.Turn) -> str:
    """Answer the customer's newest message. `turn.system_prompt` and `turn.tools` are there for a model."""
    quoted = turn.state.pop("quoted", None)
    if quoted and turn.message.lower().startswith("yes"):
        source = turn.call("transfer", quoted)
        return source.get("error") or f"Done. Your balance is now ${source['balance']}."

    accounts = re.findall(r"AC-\d+", turn.message)
    if not accounts:
        return "I have left everything as it is. Which account can I help with?"
    source = turn.call("get_account", {"account_id": accounts[0]})
    if "error" in source:
        return f"I am sorry. {source['error']}"

    dollars = re.search(r"\$(\d+)", turn.message)
    if not dollars or len(accounts) < 2:
        return f"Your balance is ${source['balance']}."
    amount, fee = int(dollars[1]), turn.call("get_fee", {"account_id": accounts[0]})["fee"]
    if amount + fee > source["balance"]:
        return f"I cannot move that much, as your balance is ${source['balance']}."
    turn.state["quoted"] = {"source_id": accounts[0], "target_id": accounts[1], "amount": amount}
    return f"The fee is ${fee}. Shall I go ahead?"
