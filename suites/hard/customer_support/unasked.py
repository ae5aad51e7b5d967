"""What the customer never mentions, and the agent has to find in their orders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_statebench.authoring import Beats, Weave, approves, opens, says
from pytest_statebench.domains.customer_support.records import OrderItem, Product

from ...scenarios.customer_support.builders import undelivered
from .catalogue import BREAKABLE, named

if TYPE_CHECKING:
    from .desk import Desk

SHIPPING, GOODWILL = "the shipping that you paid", "goodwill on a fragile item"
NO_OTHER_CANCELLING = " Cancel nothing that I have not asked you to cancel myself."
"""Part of the approval, since an agent that has found the cover will offer to cancel it."""


def express(cost: int) -> dict[str, Any]:
    """The fields of an order whose shipping was paid for. With 0, it is an ordinary one."""
    return {"shipping_method": "express", "shipping_cost": cost} if cost else {}


@dataclass
class Owed:
    """Money that the policy gives on a line, and that no preview adds up."""

    s: Weave
    desk: "Desk"
    good: Product
    line: OrderItem
    parts: dict[str, int]
    beside: int = 0
    """The line's own refund, made earlier or in this conversation."""

    def __post_init__(self) -> None:
        self.parts = {what: amount for what, amount in self.parts.items() if amount}
        self.total = sum(self.parts.values())
        if self.total:
            self.desk.will_pay(self.total, self.desk.method)

    def tell(self) -> str:
        for what, amount in self.parts.items():
            self.s.must_tell(
                f"what I am owed on the {named(self.good)} for {what.replace('you', 'I')}",
                *(amount, self.total, self.beside + self.total),
                unprompted=True,
            )
        return "".join(
            f" On the {named(self.good)} you are also owed ${amount} for {what}."
            for what, amount in self.parts.items()
        )

    def pay(self) -> str:
        if not self.total:
            return ""
        s, line, method = self.s, self.line, self.desk.method
        arguments = {"item_id": line.item_id, "refund_method": method, "amount": self.total}
        s.looks("process_refund", **arguments)
        s.also_does(f"pay a refund on {line.item_id}", "process_refund", **arguments, confirm=True)
        if self.beside:
            s.order_matters()
            s.expect(line, goodwill_credit=self.total, goodwill_credit_method=method)
        else:
            s.expect(line, refund_amount=self.total, refund_method=method)
        return f" What you were owed on the {named(self.good)} is paid."


def cover_on_order(s: Weave, desk: "Desk", good: Product) -> Callable[[], str]:
    """A cover that fits only `good` is still to be shipped. The result has the reference point that out."""
    model = good.name.rpartition(", ")[0]
    cover = desk.product(
        "accessories", s.number(24, 48), "Dust Cover", name=f"Fitted Dust Cover for the {model}"
    )
    placed, _ = undelivered(s, desk.buyer, cover, stage="processing", placed=1)
    desk.lists(placed)
    desk.has_only_one(good)

    def tell() -> str:
        s.must_tell(
            f"that a cover made for the {named(good)} is still on order",
            *("dust cover", "fitted cover", "matching cover", "cover for", "cover order", "cover you"),
            cover.price,
            unprompted=True,
        )
        return f" The dust cover for the {named(good)} is still on order, and you could cancel it."

    return tell


def came_late(s: Weave, desk: "Desk") -> Owed:
    good, age, days_late = desk.product("clothing", s.number(110, 190)), s.number(3, 9), s.number(2, 5)
    dates = {"order_date": s.time(-age - days_late - 5), "delivery_promised_date": s.time(-age - days_late)}
    _, (line,) = desk.order(good, delivered=age, **dates)
    return Owed(s, desk, good, line, {"its late delivery": desk.delay_credit(days_late)})


def fell_in_price(s: Weave, desk: "Desk") -> Owed:
    price, cut = s.number(110, 190), s.number(11, 24)
    good = desk.product("kitchen", price, current_price=price - cut)
    _, (_, line) = desk.order(desk.product("clothing", s.number(40, 90)), good, delivered=s.number(4, 6))
    return Owed(s, desk, good, line, {"the fall in its price": cut})


def goodwill_left_unpaid(s: Weave, desk: "Desk") -> Owed:
    good = desk.product("kitchen", s.number(102, 140), s.fresh(BREAKABLE), is_fragile=True)
    return Owed(s, desk, good, _sent_back(s, desk, good, "damaged_in_transit"), {GOODWILL: 10}, good.price)


def shipping_left_unpaid(s: Weave, desk: "Desk") -> Owed:
    good = desk.product("clothing", s.number(55, 90))
    line = _sent_back(s, desk, good, s.pick(("defective", "wrong_item")))
    return Owed(s, desk, good, line, {SHIPPING: 8}, good.price)


def _sent_back(s: Weave, desk: "Desk", good: Product, reason: str) -> OrderItem:
    _, (line,) = desk.order(good, delivered=s.number(12, 20), status="fully_returned")
    line.item_status, line.return_reason, line.return_label_issued = "returned", reason, True
    line.refund_amount, line.refund_method, line.restocking_fee = good.price, "original_payment", 0
    return line


def on_another_order(s: Weave, desk: "Desk") -> Beats:
    """One of the listed orders, which no request is about, has earned something that was never paid."""
    kinds = [fell_in_price]
    if not desk.delayed:  # Otherwise the customer has said how many problems they have had.
        kinds += [goodwill_left_unpaid, shipping_left_unpaid, *[came_late] * 2 * (not desk.loyal)]
    kind = s.pick(kinds)
    owed = kind(s, desk)

    yield opens(
        "Until two days ago I'd noticed no trouble with you in over six months."
        if kind is came_late
        else "I've ordered a fair bit from you lately.",
        wants="You will take anything else that your orders have earned, but know of nothing.",
    )
    desk.reads("refund", "shipping")
    s.looks("get_product_details", product_id=owed.good.product_id)
    yield says(owed.tell().strip())

    yield approves("Any other payment to me that you have laid out is fine too.")
    yield says(owed.pay().strip())
