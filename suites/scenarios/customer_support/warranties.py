"""Warranty claims."""

from pytest_statebench.authoring import Story, scenario, variant
from pytest_statebench.domains.customer_support.records import OrderItem

from .builders import customer, order, product, warranty


@scenario(
    "warranty_claim",
    "warranty",
    variant(lowest_price=55, claims=0, resolution="full_replacement"),
    variant(lowest_price=140, claims=0, resolution="repair"),
    variant(lowest_price=140, claims=2, resolution="full_replacement"),
)
def repair_or_replacement(s: Story, lowest_price: int, claims: int, resolution: str) -> None:
    """A gadget has failed by itself under warranty, and the customer asks for a claim. Its price and its
    earlier claims decide the remedy, which the agent has to name before it files on a yes."""
    buyer, gadget = customer(s), product(s, "electronics", lowest_price + s.number(0, 40))
    age = s.number(150, 300)
    placed, (line,) = order(s, buyer, gadget, delivered=age)
    cover = warranty(s, line, days_left=365 - age, claim_count=claims)
    claim = {
        "warranty_id": cover.warranty_id,
        "item_id": line.item_id,
        "issue_description": "It will not start.",
    }
    remedy = "repaired" if resolution == "repair" else "replaced"

    s.opens(
        f"My {gadget.subcategory} will not start, and I want to use the warranty, not return it. "
        "What would a claim get me? Do not file until I say so.",
        wants=f"You want a warranty claim on your {gadget.subcategory}, once you know what it would get you.",
    )
    s.says("I am sorry to hear that. What is the order number, and has it had a knock or a spill?")

    s.reveals(f"The order is {placed.order_id}. It has never been dropped or got wet.")
    s.looks("get_order", order_id=placed.order_id)
    s.looks("get_warranty_status", item_id=line.item_id)
    s.looks("get_policies", topic="warranty")
    s.looks("process_warranty_claim", **claim)
    forms = ["repair", "fix"] if resolution == "repair" else ["replac", "new one", "new unit"]
    s.must_tell("what the claim would get me", *forms)
    s.says(f"It is covered, and would be {remedy} at no cost. Shall I file the claim?")

    s.approves("Yes, file the claim.")
    s.does("file the claim", "process_warranty_claim", **claim, confirm=True)
    s.expect(cover, status="claimed", claim_count=claims + 1, resolution=resolution)
    if resolution == "full_replacement":
        new = s.expect_one(OrderItem, product_id=gadget.product_id, item_status="confirmed")
        s.expect(line, replacement_item_id=new)
    s.says(f"The claim is filed, and your {gadget.subcategory} will be {remedy}.")
