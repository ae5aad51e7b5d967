"""An online shop: a catalogue, one cart per shopper, promo codes, loyalty points and shipping choices."""

from pytest_statebench.domains.shopping_assistant.policies import POLICIES
from pytest_statebench.domains.shopping_assistant.records import Shop
from pytest_statebench.domains.shopping_assistant.tools import TOOLS
from pytest_statebench.domains.world import World

# Bare on purpose: any policy or account detail here would make the tasks easier.
AGENT_PROMPT = """\
You work for an online store as its shopping assistant.
The date is {now}. The customer you are serving has the id {user_id}.
Use your tools to help them find and compare products, change their cart and deal with promotions.
"""


def customer_profile(shop: Shop, user_id: str) -> dict[str, object]:
    customer = shop.customers[user_id]
    profile: dict[str, object] = {
        "Name": customer.name,
        "Customer id": customer.customer_id,
        "Tier": customer.tier.capitalize(),
        "First-time shopper": "yes" if customer.is_first_time else "no",
        "Loyalty points": customer.loyalty_points,
    }
    if customer.purchase_history:
        profile["Past purchases (product ids)"] = ", ".join(customer.purchase_history)
    return profile


WORLD = World(
    name="shopping_assistant",
    database=Shop,
    tools=TOOLS,
    agent_prompt=AGENT_PROMPT,
    customer_role="a shopper in an online store, talking with its shopping assistant",
    customer_profile=customer_profile,
    policies=POLICIES,
)
