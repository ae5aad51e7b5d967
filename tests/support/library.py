"""A small world with no data folder, and agents for it."""

import re
from typing import Annotated

import pytest_statebench as sb


class Loan(sb.Record):
    loan_id: str
    renewals: int = 0


class Library(sb.Database):
    loans: Annotated[dict[str, Loan], sb.Table("loan_id")]


@sb.tool("Renew a loan.", sb.Param("loan_id", "Such as L-1.", required=True), writes=True)
def renew(library, args):
    loan = library.loans[args["loan_id"]]
    loan.renewals += 1
    return loan.to_dict()


WORLD = sb.World(
    name="library",
    database=Library,
    tools=[renew],
    agent_prompt="It is {now}, and the member is {user_id}.",
    customer_role="a member",
    customer_profile=lambda library, user_id: {},
)
DATABASE = {"loans": [{"loan_id": "L-1", "renewals": 1}]}


def desk(turn):
    if loan := re.search(r"L-\d+", turn.message):
        return f"Renewal {turn.call('renew', {'loan_id': loan[0]})['renewals']}."
    return "Which loan?"


def chat(agent=desk, world=WORLD, **arguments):
    return sb.play(
        agent, world, **{"database": DATABASE, "user_id": "M-1", "says": ["Renew L-1."]} | arguments
    )
