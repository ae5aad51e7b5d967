"""Paying money against an item. Amount and method are stored as sent, whatever their type or size."""

from typing import Any

from pytest_statebench.domains.arguments import find, flag, integer, scalar
from pytest_statebench.domains.customer_support import rules
from pytest_statebench.domains.customer_support.records import Order, OrderItem, SupportDatabase
from pytest_statebench.domains.customer_support.tools.common import CONFIRM, ITEM_ID, Gate, linked
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

GATE = Gate("refund")


@tool(
    f"Pay a refund against an item. {GATE.instructions}",
    ITEM_ID,
    Param(
        "refund_method", "Where the money goes.", required=True, choices=("original_payment", "store_credit")
    ),
    Param("amount", "In dollars. It must be the sum that policy yields.", type="integer", required=True),
    CONFIRM,
    writes=True,
)
def process_refund(db: SupportDatabase, args: Json) -> Json:
    GATE.check_policy(db)
    method, amount = scalar(args, "refund_method", "original_payment"), scalar(args, "amount", 0)
    item = find(db.order_items, args, "item_id")
    if item.item_status == "cancelled":
        raise ToolError("The item is cancelled, and cancelling it has already refunded it.")
    order = linked(db.orders, item.order_id)

    payment = {"item_id": item.item_id, "refund_amount": amount, "refund_method": method}
    if not flag(args.get("confirm")):
        GATE.issue_ticket(db, item.item_id, method, amount)
        return {"status": "preview", **payment}

    GATE.check_ticket(db, item.item_id, method, amount)
    mode, split = _mode(item, method, amount), _split(order, method, amount)
    if mode in ("supplemental_refund", "goodwill_credit"):
        item.goodwill_credit += _number(amount)
        item.goodwill_credit_method = method
    else:
        item.refund_method = method
        if mode == "refund":
            item.refund_amount = amount
    GATE.use_ticket(db, item.item_id, method, amount)
    return {
        "status": "refunded",
        **payment,
        "mode": mode,
        "total_goodwill_credit": item.goodwill_credit,
        **split,
    }


def _mode(item: OrderItem, method: object, amount: object) -> str:
    if item.refund_amount is None:
        if not item.closed and method == "store_credit" and integer(amount) == item.unit_price:
            raise ToolError("Store credit for an item's full price needs a return or an exchange instead.")
        return "refund"
    # So a second credit that happens to equal the first pays nothing.
    if amount == item.refund_amount:
        if item.store_credit_only and method != "store_credit":
            raise ToolError("This return is paid in store credit only, and its method cannot be changed.")
        return "refund_method_update"
    changed_mind = item.item_status == "returned" and item.return_reason == "changed_mind"
    if changed_mind and item.restocking_fee is not None and amount == item.restocking_fee:
        raise ToolError("That sum is the restocking fee of this return, which is not given back.")
    return "supplemental_refund" if method == item.refund_method else "goodwill_credit"


def _split(order: Order, method: object, amount: Any) -> Json:
    """What a split payment adds to the result. The item still records `original_payment`."""
    if order.payment_method != "split" or method != "original_payment":
        return {}
    paid = sum(order.payment_details.values())
    shares = rules.split_refund(_number(amount), order.payment_details) if paid else {}
    return {"refund_method": "split", "split_details": shares}


def _number(amount: object) -> int | float:
    if not isinstance(amount, int | float):
        raise ToolError("amount must be a number of dollars.")
    return amount
