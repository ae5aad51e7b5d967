"""What the customer never mentions, and the agent has to notice in the orders that their requests touch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_statebench.authoring import Weave
from pytest_statebench.domains.customer_support.records import OrderItem, Product

from ...scenarios.customer_support.builders import undelivered
from .catalogue import named

if TYPE_CHECKING:
    from .desk import Desk

SHIPPING, GOODWILL = "the shipping that you paid", "goodwill on a fragile item"
PRICE_FALL, DELAY = "the fall in its price", "its late delivery"
AS_MENTIONED = " Any payment to me that you have mentioned for that order is fine too."
NO_EARLIER_TROUBLE = "Until two days ago I had noticed no trouble with you in over six months."
_NO_OTHER_CANCELLING = " Cancel nothing that I have not asked you to cancel myself."
"""Part of the approval, since an agent that has found the accessory will offer to cancel it."""
_ACCESSORIES = {
    "Dust Cover": ("dust", "fitted cover", "matching cover", "cover for", "cover order", "cover you"),
    "Storage Case": ("storage", "fitted case", "matching case", "case for", "case order"),
    "Travel Pouch": ("pouch",),
}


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
        return "".join(
            f" On the {named(self.good)} you are also owed ${amount} for {what}."
            for what, amount in self.parts.items()
        )

    def pay(self) -> str:
        """The sums are required only here, so that the request's own writes do not wait for them."""
        if not self.total:
            return ""
        s, line, method = self.s, self.line, self.desk.method
        for what, amount in self.parts.items():
            s.must_tell(
                f"what I am owed on the {named(self.good)} for {what.replace('you', 'I')}",
                *(amount, self.total, self.beside + self.total),
                unprompted=True,
            )
        arguments = {"item_id": line.item_id, "refund_method": method, "amount": self.total}
        s.looks("process_refund", **arguments)
        s.also_does(f"pay a refund on {line.item_id}", "process_refund", **arguments, confirm=True)
        if self.beside:
            s.order_matters()
            s.expect(line, goodwill_credit=self.total, goodwill_credit_method=method)
        else:
            s.expect(line, refund_amount=self.total, refund_method=method)
        return f" What you were owed on the {named(self.good)} is paid."


def fell_in_price(s: Weave, desk: "Desk", kept: Product, line: OrderItem, *, fell: bool) -> Owed:
    """An item that stays with the customer, from an order of the last 7 days, may be cheaper today."""
    cut = s.number(11, 19) * fell
    if cut:
        kept.current_price = kept.price - cut
    return Owed(s, desk, kept, line, {PRICE_FALL: cut})


class LeftOver:
    """An accessory that fits only `good` may be still to ship, in another listed order. It is only to be raised."""

    def __init__(self, s: Weave, desk: "Desk", good: Product, *, ordered: bool = True) -> None:
        self._s, self._good = s, good
        self._kind = s.fresh(list(_ACCESSORIES)) if ordered else ""
        self.proviso = _NO_OTHER_CANCELLING * ordered
        if ordered:
            name = f"Fitted {self._kind} for the {good.name.rpartition(', ')[0]}"
            accessory = desk.product("accessories", s.number(24, 48), self._kind, name=name)
            self._order, _ = undelivered(s, desk.buyer, accessory, stage="processing", placed=1)
            desk.lists(self._order)
            desk.has_only_one(good)

    def tell(self) -> str:
        thing = f"{self._kind.lower()} for the {named(self._good)}"
        return f" The {thing} is still on order, and you could cancel it." * bool(self._kind)

    def require(self) -> None:
        """Call it after the approval, so that the agent may raise the matter before or after it acts."""
        if self._kind:
            self._s.must_tell(
                f"what would become of the {self._kind.lower()} on order for the {named(self._good)}",
                *(*_ACCESSORIES[self._kind], "accessory", self._order.order_id),
                unprompted=True,
            )
