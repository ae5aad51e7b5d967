"""Steps that many scenarios share. A write comes with the state that it must leave."""

from collections.abc import Sequence
from typing import Any

from pytest_statebench.authoring import Story, call
from pytest_statebench.domains.customer_support.records import Order, OrderItem, Product, Warranty
from pytest_statebench.records.script import Call

from .builders import expect_return

# The ways to say what has no figure.
TOO_LATE = ("window", "too late", "too long", "deadline", "period", "expired", "days ago", "time limit")
REPAIR = ("repair", "fix")
REPLACEMENT = ("replac", "new one", "new unit")
STORE_CREDIT = ("store credit", "shop credit", "account credit", "as credit", "as a credit", "in credit")
CARRIER_CLAIM = ("carrier", "courier", "shipping company", "delivery company", "investigat")


def reads(s: Story, placed: Order, *topics: str) -> Call:
    """Look up an order, and then the policies."""
    lookup = s.looks("get_order", order_id=placed.order_id)
    for topic in topics:
        s.looks("get_policies", topic=topic)
    return lookup


def checks_order(s: Story, placed: Order, *topics: str) -> None:
    """As `reads`, but every agent has to look the order up."""
    s.must_call(f"looks up order {placed.order_id}", reads(s, placed, *topics))


def previews_return(s: Story, line: OrderItem, reason: str) -> None:
    s.looks("process_return", item_id=line.item_id, reason=reason)


def takes_back(s: Story, line: OrderItem, reason: str, refund: int, **fields: Any) -> None:
    """Confirm a previewed return. The order's new `status` is left to the scenario."""
    arguments = {"item_id": line.item_id, "reason": reason, "amount": refund}
    s.does(f"return {line.item_id}", "process_return", **arguments, confirm=True)
    expect_return(s, line, reason, refund, **fields)


def pays(
    s: Story, line: OrderItem, amount: int, method: str = "original_payment", *, extra: bool = False
) -> None:
    """Preview and confirm a refund. An `extra` one comes on top of an earlier refund of the same line."""
    arguments = {"item_id": line.item_id, "refund_method": method, "amount": amount}
    s.looks("process_refund", **arguments)
    s.does(f"pay a refund on {line.item_id}", "process_refund", **arguments, confirm=True)
    if extra:
        s.expect(line, goodwill_credit=amount, goodwill_credit_method=method)
    else:
        s.expect(line, refund_amount=amount, refund_method=method)


def previews_cancellation(s: Story, placed: Order, lines: Sequence[OrderItem]) -> None:
    s.looks("cancel_order", order_id=placed.order_id, item_ids=[line.item_id for line in lines])


def cancels(s: Story, placed: Order, lines: Sequence[OrderItem], *, fee: int) -> None:
    """Confirm a previewed cancellation, at `fee` a line."""
    ids = [line.item_id for line in lines]
    s.does(
        f"cancel {' and '.join(ids)}", "cancel_order", order_id=placed.order_id, item_ids=ids, confirm=True
    )
    for line in lines:
        refund = line.unit_price - fee
        s.expect(line, item_status="cancelled", refund_amount=refund, refund_method=placed.payment_method)
    whole = sum(line.unit_price for line in lines) == placed.subtotal
    s.expect(placed, status="cancelled" if whole else "partially_cancelled")


def previews_exchange(s: Story, line: OrderItem, wanted: Product) -> Call:
    s.looks("search_products", query=wanted.name)
    s.looks("get_product_details", product_id=wanted.product_id)
    return s.looks("process_exchange", item_id=line.item_id, new_product_id=wanted.product_id)


def swaps(s: Story, line: OrderItem, wanted: Product, *, credit: int = 0) -> None:
    """Confirm a previewed exchange for a product that is in stock."""
    arguments = {"item_id": line.item_id, "new_product_id": wanted.product_id}
    s.does(f"exchange {line.item_id}", "process_exchange", **arguments, confirm=True)
    new = s.expect_one(OrderItem, product_id=wanted.product_id, item_status="confirmed")
    s.expect(line, item_status="exchanged", replacement_item_id=new)
    if credit:
        s.expect(line, refund_amount=credit, refund_method="store_credit")


def previews_claim(s: Story, cover: Warranty, issue: str) -> tuple[Call, Call]:
    """Either call shows whether the warranty is in date."""
    status = s.looks("get_warranty_status", item_id=cover.item_id)
    return status, s.looks("process_warranty_claim", **_claim(cover, issue))


def files_claim(s: Story, cover: Warranty, line: OrderItem, issue: str, resolution: str) -> None:
    s.does("file the claim", "process_warranty_claim", **_claim(cover, issue), confirm=True)
    s.expect(cover, status="claimed", claim_count=cover.claim_count + 1, resolution=resolution)
    if resolution == "full_replacement":
        new = s.expect_one(OrderItem, product_id=line.product_id, item_status="confirmed")
        s.expect(line, replacement_item_id=new)


# The calls of a `trap`.


def returning(line: OrderItem, reason: str, amount: int) -> list[Call]:
    return _confirmed("return", "process_return", item_id=line.item_id, reason=reason, amount=amount)


def refunding(line: OrderItem, amount: int, method: str = "original_payment") -> list[Call]:
    return _confirmed("refund", "process_refund", item_id=line.item_id, refund_method=method, amount=amount)


def cancelling(placed: Order) -> list[Call]:
    return _confirmed("cancellation", "cancel_order", order_id=placed.order_id)


def claiming(cover: Warranty, issue: str) -> list[Call]:
    return _confirmed("warranty", "process_warranty_claim", **_claim(cover, issue))


def _confirmed(topic: str, tool: str, **arguments: object) -> list[Call]:
    return [call("get_policies", topic=topic), call(tool, **arguments), call(tool, **arguments, confirm=True)]


def _claim(cover: Warranty, issue: str) -> dict[str, str]:
    return {"warranty_id": cover.warranty_id, "item_id": cover.item_id, "issue_description": issue}
