"""Taking an item back."""

from pytest_statebench.domains.arguments import find, flag, integer
from pytest_statebench.domains.customer_support import rules
from pytest_statebench.domains.customer_support.policies import NET_REFUND
from pytest_statebench.domains.customer_support.records import SupportDatabase
from pytest_statebench.domains.customer_support.tools.common import CONFIRM, ITEM_ID, Gate, linked, rejected
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

GATE = Gate("return")


@tool(
    f"Return an item. The preview shows whether it is eligible, and each fee. {GATE.instructions}",
    ITEM_ID,
    Param("reason", "Why the item is coming back.", required=True, choices=rules.RETURN_REASONS),
    Param(
        "amount",
        f"The net refund in dollars: ignored in a preview, needed to confirm. Work it out as {NET_REFUND}. "
        "It is recorded as you send it, and a wrong figure fails the task.",
        type="integer",
    ),
    CONFIRM,
    writes=True,
)
def process_return(db: SupportDatabase, args: Json) -> Json:
    GATE.check_policy(db)
    reason = args.get("reason", "changed_mind")
    if reason == "missing":
        raise ToolError("Goods that never arrived cannot be returned. Settle it by a refund or a reshipment.")
    item = find(db.order_items, args, "item_id")
    order = linked(db.orders, item.order_id)
    product = linked(db.products, item.product_id)
    customer = linked(db.customers, order.customer_id)

    if item.closed:
        return rejected(f"The item is already {item.item_status}.", item_id=item.item_id)
    if order.delivery_date is None:
        return rejected("The order has not been delivered. Use a cancellation instead.", item_id=item.item_id)
    age, window = rules.days_since(order.delivery_date, db.clock), rules.return_window(product, customer)
    timing = rules.return_timing(order, reason, age - window, db.clock)
    if timing == "too_late":
        why = f"Delivery was {age} days ago, which is too far beyond the return window of {window} days."
        return rejected(why, item_id=item.item_id)

    lines = db.lines(order)
    quote = rules.ReturnQuote(
        item=item,
        order=order,
        product=product,
        customer=customer,
        reason=reason,
        grace=timing == "grace",
        kept=[line for line in lines if line is not item and not line.closed],
        line_count=len(lines),
        returned_categories=[
            db.products[line.product_id].category
            for line in lines
            if line.item_status == "returned" and line.product_id in db.products
        ],
    )
    return _confirm(db, quote, args) if flag(args.get("confirm")) else _preview(db, quote)


def _preview(db: SupportDatabase, quote: rules.ReturnQuote) -> Json:
    GATE.issue_ticket(db, quote.item.item_id)
    return {
        "status": "preview",
        "item_id": quote.item.item_id,
        "return_eligible": True,
        "reason": quote.reason,
        "refund_amount": quote.net,
        "refund_method": quote.refund_method,
        "discount_adjustment": quote.discount_adjustment,
        "free_return_shipping": quote.fault,
        "shipping_refund": quote.fault,
        **_fees(quote),
    }


def _confirm(db: SupportDatabase, quote: rules.ReturnQuote, args: Json) -> Json:
    item, order = quote.item, quote.order
    GATE.check_ticket(db, item.item_id)
    amount = integer(args.get("amount"))
    if amount is None or amount < 0:
        raise ToolError("To confirm, send amount: the net refund as a whole number of dollars, 0 or more.")
    GATE.use_ticket(db, item.item_id)

    item.item_status = "returned"
    item.return_reason = quote.reason
    item.refund_amount = amount  # The agent's figure, right or wrong: tasks test its arithmetic.
    item.refund_method = quote.refund_method
    item.restocking_fee = quote.restocking_fee
    item.return_label_issued = quote.fault
    item.store_credit_only = quote.store_credit_only
    lines = db.lines(order)
    any_cancelled = any(line.item_status == "cancelled" for line in lines)
    order.status = "partially_cancelled" if any_cancelled else rules.status_after_return(lines)
    return {
        "status": "returned",
        "item_id": item.item_id,
        "refund_amount": amount,
        "policy_computed_amount": quote.net,
        "refund_method": quote.refund_method,
        "return_label_issued": quote.fault,
        **_fees(quote),
    }


def _fees(quote: rules.ReturnQuote) -> Json:
    return {
        "restocking_fee": quote.restocking_fee,
        "restocking_discount": quote.restocking_discount,
        "shipping_clawback": quote.shipping_clawback,
        "bulk_clawback": quote.bulk_clawback,
        "repeat_surcharge": quote.repeat_surcharge,
        "paid_return_shipping_fee": quote.postage,
    }
