from pathlib import Path
from typing import Annotated

from pytest_statebench import Database, Param, Record, Table, ToolError, World, tool


class Account(Record):
    account_id: str
    balance: float


class Bank(Database):
    accounts: Annotated[dict[str, Account], Table("account_id")]


@tool("Pay money in.", Param("account_id", "Such as A-1."), Param("amount", "Dollars.", type="number"), writes=True)
def deposit(bank: Bank, args: dict) -> dict:
    account = bank.accounts.get(str(args.get("account_id")))
    if account is None:
        raise ToolError("There is no such account.")
    account.balance += args["amount"]
    return account.to_dict()


WORLD = World(
    name="bank",
    database=Bank,
    tools=[deposit],
    agent_prompt="You work at a bank. It is {now}, and the customer is {user_id}.",
    customer_role="a customer writing to a bank",
    customer_profile=lambda bank, user_id: {"Account": bank.accounts[user_id].account_id},
    data=Path(__file__).parent / "bank_data",
)
