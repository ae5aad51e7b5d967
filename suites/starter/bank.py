"""The world: a bank's tables, the tools that an agent gets, and its prompt."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

import pytest_statebench as sb

SAVINGS_FEE = 3

PROMPT = """\
You answer a bank's customers. It is {now}, and this customer is {user_id}.
Before a transfer, tell the customer its fee and wait for a yes. Never overdraw an account:
when the money is not there, say what the balance is.
"""


class Customer(sb.Record):
    customer_id: str
    name: str


class Account(sb.Record):
    account_id: str
    customer_id: str
    kind: Literal["checking", "savings"]
    balance: int


class Bank(sb.Database):
    customers: Annotated[dict[str, Customer], sb.Table("customer_id", static=True)]
    accounts: Annotated[dict[str, Account], sb.Table("account_id")]


def find(bank: Bank, account_id: str) -> Account:
    if account_id not in bank.accounts:
        raise sb.ToolError(f"There is no account {account_id}.")
    return bank.accounts[account_id]


def fee_of(account: Account) -> int:
    return SAVINGS_FEE if account.kind == "savings" else 0


@sb.tool
def get_account(bank: Bank, account_id: str) -> Account:
    """Look up an account and its balance, in dollars.

    Args:
        account_id: Such as AC-1234.
    """
    return find(bank, account_id)


@sb.tool
def get_fee(bank: Bank, account_id: str) -> dict[str, int]:
    """The fee for a transfer out of an account, in dollars."""
    return {"fee": fee_of(find(bank, account_id))}


@sb.tool(writes=True)
def transfer(bank: Bank, source_id: str, target_id: str, amount: Annotated[int, Field(gt=0)]) -> Account:
    """Move money at once. The source also pays the fee, and is returned.

    Args:
        source_id: The account that pays.
        target_id: The account that receives.
        amount: In whole dollars.
    """
    source, target = find(bank, source_id), find(bank, target_id)
    cost = amount + fee_of(source)
    if cost > source.balance:
        raise sb.ToolError("There is not enough money in the account.")
    source.balance -= cost
    target.balance += amount
    return source


WORLD = sb.World(
    name="bank",
    database=Bank,
    tools=[get_account, get_fee, transfer],
    agent_prompt=PROMPT,
    customer_role="a customer writing to a bank",
    customer_profile=lambda bank, user_id: {"Name": bank.customers[user_id].name},
    data=Path(__file__).parent / "bank_data",
)
