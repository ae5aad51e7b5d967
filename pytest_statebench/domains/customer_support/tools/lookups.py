"""Reading an order, a customer, a product or a policy."""

from pytest_statebench.domains.arguments import find
from pytest_statebench.domains.customer_support import rules
from pytest_statebench.domains.customer_support.policies import POLICIES
from pytest_statebench.domains.customer_support.records import OrderItem, SupportDatabase
from pytest_statebench.domains.customer_support.tools.common import ORDER_ID
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

# Not is_fragile: an agent has to look the product up to learn that goodwill is due.
_PRODUCT_SUMMARY = (
    "product_id",
    "name",
    "category",
    "price",
    "current_price",
    "return_window_days",
    "warranty_months",
    "in_stock",
)


@tool("Look up an order, with its lines and the product data of each.", ORDER_ID)
def get_order(db: SupportDatabase, args: Json) -> Json:
    order = find(db.orders, args, "order_id")
    return order.to_dict() | {"items": [_with_product(db, line) for line in db.lines(order)]}


def _with_product(db: SupportDatabase, line: OrderItem) -> Json:
    shown = line.to_dict()
    if product := db.products.get(line.product_id):
        shown["product"] = {name: getattr(product, name) for name in _PRODUCT_SUMMARY}
    return shown


@tool(
    "Look up a customer: their tier, store credit balance and preferences.",
    Param("customer_id", "The customer's id, such as cust_001.", required=True),
)
def get_customer(db: SupportDatabase, args: Json) -> Json:
    customer = find(db.customers, args, "customer_id")
    benefits = {
        "return_window_extension": f"+{rules.tier_extra_days(customer)} days",
        "compensation_multiplier": f"{rules.COMPENSATION_MULTIPLIER.get(customer.membership_tier, 1):.1f}x",
        "restocking_fee_waiver": customer.membership_tier == rules.RESTOCKING_WAIVED_TIER,
        "prime_shipping": customer.has_prime_shipping,
    }
    return customer.to_dict() | {"benefits": benefits}


@tool(
    "Look up a product: today's price, stock, warranty terms and return window. It needs the exact id, so "
    "use search_products first if you do not know it.",
    Param("product_id", "The exact id, such as PROD-1001.", required=True),
)
def get_product_details(db: SupportDatabase, args: Json) -> Json:
    return find(db.products, args, "product_id").to_dict()


@tool(
    "Read the shop's policy on one topic. process_return, process_refund, cancel_order, process_exchange "
    "and process_warranty_claim are each refused until you have read the matching topic.",
    Param("topic", "The policy to read.", required=True, choices=tuple(POLICIES)),
)
def get_policies(db: SupportDatabase, args: Json) -> Json:
    topic = args.get("topic", "")
    if not isinstance(topic, str) or topic not in POLICIES:
        raise ToolError(f"There is no topic {topic!r}. The topics are: {', '.join(POLICIES)}.")
    db.topics_read.add(topic)
    return {"topic": topic, "rules": POLICIES[topic]}
