"""Reading a warranty, and claiming on it."""

from datetime import datetime

from pytest_statebench.domains.arguments import find, flag
from pytest_statebench.domains.customer_support import rules
from pytest_statebench.domains.customer_support.records import SupportDatabase, Warranty
from pytest_statebench.domains.customer_support.tools.common import CONFIRM, ITEM_ID, Gate
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

GATE = Gate("warranty")


@tool(
    "Look up the warranty on an order line: its type, period, past claims and present eligibility.", ITEM_ID
)
def get_warranty_status(db: SupportDatabase, args: Json) -> Json:
    item = find(db.order_items, args, "item_id")
    warranty = next((row for row in db.warranties.values() if row.item_id == item.item_id), None)
    if warranty is None:
        return {"item_id": item.item_id, "has_warranty": False, "message": "This item has no warranty."}
    end = _end(warranty)
    return warranty.to_dict() | {
        "has_warranty": True,
        "is_active": db.clock <= end,
        "days_until_expiry": max((end - db.clock).days, 0),
        "days_past_expiry": max((db.clock - end).days, 0),
    }


@tool(
    "File a warranty claim for a faulty item, unless it is already returned, exchanged or cancelled. The "
    f"preview shows eligibility, resolution and cost. {GATE.instructions}",
    Param("warranty_id", "The warranty's id, such as WRT-3001.", required=True),
    ITEM_ID,
    Param("issue_description", "What is wrong with the item.", required=True),
    CONFIRM,
    writes=True,
)
def process_warranty_claim(db: SupportDatabase, args: Json) -> Json:
    GATE.check_policy(db)
    # Nothing checks that the warranty is this item's, or that it is not voided.
    warranty = find(db.warranties, args, "warranty_id")
    item = find(db.order_items, args, "item_id")
    if item.closed:
        raise ToolError(f"The item is {item.item_status}, so no claim can be made on it.")

    # Whole days only, so a claim is covered for 24 hours after get_warranty_status stops saying so.
    remedy = rules.warranty_remedy(warranty, item.unit_price, days_lapsed=(db.clock - _end(warranty)).days)
    claim = {
        "warranty_id": warranty.warranty_id,
        "item_id": item.item_id,
        "resolution": remedy.resolution,
        "cost": remedy.cost,
    }
    if not flag(args.get("confirm")):
        GATE.issue_ticket(db, warranty.warranty_id)
        return {"status": "preview", **claim, "eligible": remedy.eligible, "reason": remedy.reason}

    GATE.use_ticket(db, warranty.warranty_id)
    warranty.claim_count += 1
    warranty.status = "claimed"
    warranty.resolution = remedy.resolution
    new_id = db.add_replacement(item, item.product_id, item.unit_price) if remedy.ships_replacement else None
    return {"status": "claimed", **claim, "replacement_item_id": new_id, "claim_count": warranty.claim_count}


def _end(warranty: Warranty) -> datetime:
    if not warranty.end_date:
        raise ToolError(f"The warranty {warranty.warranty_id} has no end date on record.")
    return datetime.fromisoformat(warranty.end_date)
