"""Cancelling an order, or some of its lines."""

from pytest_statebench.domains.arguments import find, flag
from pytest_statebench.domains.customer_support import rules
from pytest_statebench.domains.customer_support.records import OrderItem, SupportDatabase
from pytest_statebench.domains.customer_support.tools.common import CONFIRM, ORDER_ID, Gate, rejected
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

GATE = Gate("cancellation")


@tool(
    f"Cancel an order or some of its lines. The preview shows the fee and the refund. {GATE.instructions}",
    ORDER_ID,
    Param("item_ids", "The lines to cancel. Leave it out to cancel everything.", type="array"),
    CONFIRM,
    writes=True,
)
def cancel_order(db: SupportDatabase, args: Json) -> Json:
    GATE.check_policy(db)
    order = find(db.orders, args, "order_id")
    lines = db.lines(order)
    targets = _targets(lines, args.get("item_ids"))
    if order.status == "cancelled":
        return rejected("The order is already cancelled.", order_id=order.order_id)
    fee = rules.CANCELLATION_FEE_PER_ITEM.get(order.shipping_status)
    if fee is None:
        advice = " Use a return instead." if order.shipping_status == "delivered" else ""
        why = f"The shipment is {order.shipping_status}, so it cannot be cancelled.{advice}"
        return rejected(why, order_id=order.order_id)

    ids = [line.item_id for line in targets]
    refund = sum(line.unit_price - fee for line in targets)
    sums = {"cancellation_fee": fee * len(targets), "refund_amount": refund}
    if not flag(args.get("confirm")):
        GATE.issue_ticket(db, order.order_id)
        why = f"Intercepting the shipment costs ${fee} an item." if fee else "There is no fee to cancel."
        return {
            "status": "preview",
            "order_id": order.order_id,
            "items_to_cancel": ids,
            **sums,
            "reason": why,
        }

    GATE.use_ticket(db, order.order_id)
    for line in targets:
        line.item_status = "cancelled"
        line.refund_amount = line.unit_price - fee
        line.refund_method = order.payment_method
    all_cancelled = all(line.item_status == "cancelled" for line in lines)
    order.status = "cancelled" if all_cancelled else "partially_cancelled"
    result: Json = {
        "status": "cancelled",
        "order_id": order.order_id,
        "items_cancelled": ids,
        **sums,
        "refund_method": order.payment_method,
    }
    if order.payment_method == "split":
        result["split_details"] = rules.split_refund(refund, order.payment_details)
    return result


def _targets(lines: list[OrderItem], item_ids: object) -> list[OrderItem]:
    """A line's own status is not checked: a delivered or closed one is cancelled like the rest."""
    if not lines:
        raise ToolError("The order has no lines.")
    if not item_ids:
        return lines
    if not isinstance(item_ids, list | dict):
        raise ToolError("item_ids must be a list of line ids.")
    targets = [line for line in lines if line.item_id in item_ids]
    if len(targets) != len(item_ids):
        raise ToolError("item_ids must name only lines of this order, each of them once.")
    return targets
