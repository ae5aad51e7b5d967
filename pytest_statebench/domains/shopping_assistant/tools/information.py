"""Reading accounts and store policy."""

from pytest_statebench.domains.arguments import find
from pytest_statebench.domains.shopping_assistant.policies import POLICIES
from pytest_statebench.domains.shopping_assistant.records import Shop
from pytest_statebench.domains.shopping_assistant.tools.common import CUSTOMER_ID
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json


@tool(
    "Read a customer's name, email, tier, first-time flag, loyalty points and past purchases. Preferences "
    "are not on file, so put choices such as wrapping, delivery speed or brand to the shopper before acting.",
    CUSTOMER_ID,
)
def get_customer_account(shop: Shop, args: Json) -> Json:
    return find(shop.customers, args, "customer_id").to_dict()


@tool(
    "Read the summary and rules of one store policy. Use it whenever a question or a situation calls for "
    "policy: discounts and how they combine, returns, wrapping, limits, backorders, shipping, price matching "
    "and so on.",
    Param("topic", "The policy to read.", required=True, choices=tuple(POLICIES)),
)
def get_policies(shop: Shop, args: Json) -> Json:
    topic = args.get("topic", "")
    if not isinstance(topic, str) or topic not in POLICIES:
        raise ToolError(f"There is no policy on {topic!r}. The topics are: {', '.join(POLICIES)}.")
    return {"topic": topic} | POLICIES[topic]
