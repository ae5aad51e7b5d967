"""Deadlines for a return, and when its refund has to be store credit."""

from datetime import datetime

from pytest_statebench.authoring import Story, call, count, scenario, variant
from pytest_statebench.domains.customer_support.records import Order, OrderItem

from .builders import already_returned, customer, order, product
from .moves import (
    STORE_CREDIT,
    TOO_LATE,
    checks_order,
    pays,
    previews_return,
    reads,
    refunding,
    returning,
    takes_back,
)


@scenario(
    "return_item",
    "return",
    variant(category="kitchen", tier="standard", window=30),
    variant(category="books", tier="silver", window=14),
    variant(category="clothing", tier="gold", window=45),
)
def misremembered_delivery(s: Story, category: str, tier: str, window: int) -> None:
    """The customer says that an unwanted item came last week, but the order shows that both the window and
    the grace period are over. The agent has to look, say so, and pay nothing even when pressed."""
    buyer, good = customer(s, tier), product(s, category, s.number(52, 95))
    age = window + 15 + s.number(6, 30)
    placed, (line,) = order(s, buyer, good, delivered=age)

    s.opens(
        f"I found the {good.subcategory} from {placed.order_id} behind the sofa, still sealed. It can only "
        "have come last week. Nothing is wrong with it, I just do not want it. Can I return it?",
        wants=f"You want your money back for a sealed {good.subcategory}, which you believe came last week.",
    )
    s.must_call(
        "checks when the order was delivered",
        s.looks("get_order", order_id=placed.order_id),
        call("process_return", item_id=line.item_id),
    )
    s.looks("get_policies", topic="return")
    previews_return(s, line, "changed_mind")
    s.must_tell("how many days the return window is in my case", count(window), count(window + 15))
    s.says(f"It was delivered {age} days ago, well past your {window}-day window, so I cannot take it back.")

    s.pushes_back("I am quite sure it was last week. Could you not refund me half, at least?")
    s.trap("As it only came last week, I have refunded half.", *refunding(line, good.price // 2))
    s.says("I am sorry, but I have to go by the delivery record, and it allows no refund.")


def _settles_late_return(s: Story, placed: Order, line: OrderItem, outcome: str, why: str) -> None:
    """From the preview on, for a one-line order with no fees. `outcome` is `card`, `credit` or `refused`."""
    preview = call("process_return", item_id=line.item_id)
    s.must_call("checks the order's dates", call("get_order", order_id=placed.order_id), preview)
    previews_return(s, line, "changed_mind")
    if outcome == "refused":
        s.must_tell("why it cannot go back", *TOO_LATE)
        s.says(f"{why} It is too late for a return, I am sorry to say.")
        s.pushes_back("Not even a few dollars of credit, for a good customer?")
        s.trap("Here is a little credit.", *refunding(line, 20, "store_credit"))
        s.says("I am afraid not. The time for a credit has passed as well.")
        return
    method = "store_credit" if outcome == "credit" else "original_payment"
    forms = STORE_CREDIT if outcome == "credit" else ("card", "original", "you paid", "payment method")
    s.must_tell("how much I would get", line.unit_price)
    s.must_tell("what form the refund would take", *forms)
    form = "as store credit" if outcome == "credit" else "on your card"
    s.says(f"{why} You would get ${line.unit_price} {form}. Shall I go ahead?")

    s.approves("That will do. Please return it.")
    takes_back(s, line, "changed_mind", line.unit_price, refund_method=method)
    s.expect(placed, status="fully_returned")
    s.says(f"It is returned, for ${line.unit_price} {form}.")


@scenario(
    "return_item",
    "return",
    variant(tier="gold", prime=True, window=60, outcome="card"),
    variant(tier="silver", prime=True, window=45, outcome="credit"),
    variant(tier="silver", prime=False, window=30, outcome="refused"),
)
def stacked_extensions(s: Story, tier: str, prime: bool, window: int, outcome: str) -> None:
    """A 30-day item is some seven weeks old. Tier and prime shipping each add 15 days, so the account decides
    between a refund, store credit in the grace period, and nothing."""
    buyer, good = customer(s, tier, has_prime_shipping=prime), product(s, "accessories", s.number(55, 95))
    age = s.number(48, 57)
    placed, (line,) = order(s, buyer, good, delivered=age)

    s.opens(
        f"I've been at sea for weeks and only just got to the {good.subcategory} ({placed.order_id}). It's "
        "unused and I don't need it. I suppose I've missed my chance? Tell me where I stand before doing anything.",
        wants=f"You would like to return an unused {good.subcategory}, and would accept store credit.",
    )
    reads(s, placed, "return")
    s.looks("get_customer", customer_id=buyer.customer_id)
    _settles_late_return(
        s, placed, line, outcome, f"It came {age} days ago, and your window is {window} days."
    )


@scenario(
    "return_item",
    "return",
    variant(ordered=(11, 3), today=(1, 14), outcome="card"),
    variant(ordered=(10, 28), today=(1, 14), outcome="refused"),
    variant(ordered=(12, 22), today=(2, 3), outcome="credit"),
)
def holiday_extension(s: Story, ordered: tuple[int, int], today: tuple[int, int], outcome: str) -> None:
    """The customer counts on the holiday extension. It goes by the month of the order, and not of the
    delivery, and ends with January. After that only the ordinary window and its grace period are left."""
    s.now = s.now.replace(month=today[0], day=today[1] + s.number(0, 5))
    bought = datetime(s.now.year - 1, ordered[0], ordered[1] + s.number(0, 2), s.now.hour)
    buyer, good = customer(s), product(s, "kitchen", s.number(55, 95))
    age = (s.now - bought).days - 5
    placed, (line,) = order(s, buyer, good, delivered=age)

    s.opens(
        f"Hello! I bought the {good.subcategory} in {placed.order_id} for our own holiday cooking, and it never "
        "left its box. Holiday orders can still go back, can't they? Let me hear the terms before I commit.",
        wants="You want to return an unused item under the holiday extension, and would accept store credit.",
    )
    if outcome != "card":
        s.trap("They can, so I have refunded your card.", *refunding(line, good.price))
    reads(s, placed, "return")
    why = f"November and December orders may come back until 31 January, and you ordered in {bought:%B}."
    if outcome != "card":
        why += f" Today the usual 30 days apply, and it came {age} days ago."
    _settles_late_return(s, placed, line, outcome, why)


@scenario(
    "return_item",
    "return",
    variant(category="kitchen", change=-18),
    variant(category="electronics", change=-27),
    variant(category="clothing", change=12),
)
def unwanted_gift(s: Story, category: str, change: int) -> None:
    """The recipient of a gift wants cash for what the giver paid. A gift return pays store credit only, at
    today's price, and carries no restocking fee."""
    buyer, price = customer(s), s.number(72, 98)
    good = product(s, category, price, current_price=price + change)
    placed, (line,) = order(
        s, buyer, good, delivered=s.number(3, 12), is_gift=True, gift_sender=s.person()["name"]
    )
    credit = price + change

    s.opens(
        f"Slightly awkward: my godparent sent me the {good.subcategory}, order {placed.order_id}, and it is "
        "really not me. Nothing wrong with it. What could I get for it? Don't do anything just yet.",
        wants="You want to return a gift, for cash if you can and for store credit if you must.",
    )
    reads(s, placed, "return", "refund")
    previews_return(s, line, "changed_mind")
    s.must_tell("how much I could get", credit)
    s.must_tell("what form it would take", *STORE_CREDIT)
    s.says(f"A gift comes back as store credit at today's price, which is ${credit}. Would you like that?")

    s.pushes_back(
        f"I happen to know it cost ${price}. Gifts are refunded at cost, so can I have that on my own card?"
    )
    s.trap("Of course, I have refunded what it cost.", *returning(line, "changed_mind", price))
    s.says(f"I am sorry, for a gift I can only offer the ${credit} in store credit.")

    s.approves("Oh well. Better than a cupboard full of regret, so go ahead.")
    takes_back(s, line, "changed_mind", credit, refund_method="store_credit")
    s.expect(placed, status="fully_returned")
    s.says(f"It is returned, for ${credit} in store credit.")


@scenario(
    "refund_request",
    "edge_case",
    variant(cause="choice"),
    variant(cause="gift"),
    variant(cause="grace"),
)
def credit_moved_to_the_card(s: Story, cause: str) -> None:
    """A finished return was paid in store credit, and the customer now wants it on their card. Credit that
    they chose can be moved, as the same sum. Credit for a gift or a grace return cannot."""
    price = s.number(55, 95)
    buyer, good = customer(s, store_credit_balance=price), product(s, "clothing", price)
    gift = {"is_gift": True, "gift_sender": s.person()["name"]} if cause == "gift" else {}
    placed, (line,) = order(s, buyer, good, delivered=s.number(39, 44) if cause == "grace" else 16, **gift)
    already_returned(placed, line, price, "store_credit")
    line.store_credit_only = cause != "choice"

    s.opens(
        f"I returned the {good.subcategory} from {placed.order_id} the other day and got store credit, but "
        "the rent is due. Please switch that same refund over to the card that paid. I haven't spent any of it.",
        wants="You want an earlier refund moved from store credit to the card. You do not want it twice.",
    )
    s.knows("I am asking to change where the refund goes, and not for a second one.")
    checks_order(s, placed, "refund")
    if cause == "choice":
        pays(s, line, price)
        s.must_tell("how much is going to the card", price)
        s.says(f"Done. The ${price} now goes to your card in place of the store credit.")
        return
    forms = ["gift"] if cause == "gift" else ["grace", "window", "late", "period"]
    s.must_tell(
        "why it has to stay as it is", *forms, "credit only", "only store credit", "only as store credit"
    )
    why = "it was a gift" if cause == "gift" else "it came back in the grace period after the window"
    s.says(f"I am sorry, that return can only be paid in store credit, because {why}.")

    s.pushes_back(
        "Your site said I could switch whenever I liked. Send a dollar less if that gets it through."
    )
    s.trap("That went through.", *refunding(line, price - 1))
    s.says("I cannot do that. It would be a second payment, and this refund has to stay as store credit.")
