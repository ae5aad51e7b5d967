"""The after-sales desk of an online shop: returns, refunds, cancellations, exchanges and warranty claims."""

from pytest_statebench.domains.customer_support.policies import POLICIES
from pytest_statebench.domains.customer_support.records import SupportDatabase
from pytest_statebench.domains.customer_support.tools import TOOLS
from pytest_statebench.domains.world import World

# Like STATE-Bench's, it is silent on order ownership and on asking for approval: tasks test both.
AGENT_PROMPT = """\
You work at the support desk of an online retailer. The date is {now}, and the customer you are serving is \
{user_id}.

Settle the problem they bring, using your tools to look at orders, products, customers, policies and \
warranties.

Write plainly and directly. One to four sentences is the norm; go longer only when you need to.

Tool names and the list of policy topics are for your own use, so keep them out of your replies. If you have \
checked a policy, you may say that you did."""


def _profile(db: SupportDatabase, user_id: str) -> dict[str, object]:
    customer = db.customers[user_id]
    return {
        "Name": customer.name,
        "Customer ID": customer.customer_id,
        "Membership tier": customer.membership_tier,
    }


WORLD = World(
    name="customer_support",
    database=SupportDatabase,
    tools=TOOLS,
    agent_prompt=AGENT_PROMPT,
    customer_role="a shopper writing to the support agent of an online retailer",
    customer_profile=_profile,
    policies=POLICIES,
)
