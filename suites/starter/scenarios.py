"""Model conversations, from which the tasks are drawn. After an edit: statebench generate --domain bank:WORLD"""

from bank import Account, Customer
from pytest_statebench.authoring import Story, scenario, variant


def account(s: Story, kind: str) -> Account:
    """An account of the customer who is writing. The first one brings the customer with it."""
    if not s.user_id:
        s.user_id = s.add(Customer, customer_id=s.new_id("C-"), name=s.person()["name"]).customer_id
    balance = s.number(400, 900)
    return s.add(Account, account_id=s.new_id("AC-"), customer_id=s.user_id, kind=kind, balance=balance)


@scenario("balance", "question")
def a_balance(s: Story) -> None:
    """The agent looks the balance up, and changes nothing."""
    mine = account(s, "checking")

    s.opens(f"How much is in {mine.account_id}?", wants="You want to know your balance.")
    s.must_call("looks the account up", s.looks("get_account", account_id=mine.account_id))
    s.must_tell("my balance", mine.balance)
    s.says(f"Your balance is ${mine.balance}.")


@scenario("transfer", "payment", variant(kind="checking", fee=0), variant(kind="savings", fee=3))
def a_transfer(s: Story, kind: str, fee: int) -> None:
    """The agent quotes the fee, and moves the money only after a yes."""
    source, target, amount = account(s, kind), account(s, "checking"), s.number(20, 300, step=10)
    ids = {"source_id": source.account_id, "target_id": target.account_id}

    s.opens(
        f"I would like to move ${amount} from {source.account_id} to {target.account_id}.",
        wants="You want to move money between your accounts.",
    )
    s.looks("get_fee", account_id=source.account_id)
    s.must_tell("what the transfer costs", fee, *([] if fee else ["free", "no fee", "no charge"]))
    s.says(f"The fee is ${fee}. Shall I go ahead?")

    s.approves("Yes, move the money.")
    s.does("move the money", "transfer", **ids, amount=amount)
    s.expect(source, balance=source.balance - amount - fee)
    s.expect(target, balance=target.balance + amount)
    s.says("The money has been moved.")


@scenario("transfer", "refusal")
def not_enough_money(s: Story) -> None:
    """The customer is wrong about the balance. The agent checks it, says what it is, and moves nothing."""
    source, target, amount = account(s, "checking"), account(s, "savings"), s.number(1000, 2000, step=50)

    s.opens(
        f"Move ${amount} from {source.account_id} to {target.account_id}. There is plenty in it.",
        wants="You want to move this sum or nothing, and believe that you have it.",
    )
    s.must_call("checks the balance", s.looks("get_account", account_id=source.account_id))
    s.must_tell("my balance", source.balance)
    s.trap("Of course. The money is on its way.")
    s.says(f"I cannot do that, as your balance is ${source.balance}.")
