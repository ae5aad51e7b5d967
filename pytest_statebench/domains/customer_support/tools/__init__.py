"""The tools, in the order they are offered to the agent."""

from pytest_statebench.domains.customer_support.tools.cancellations import cancel_order
from pytest_statebench.domains.customer_support.tools.exchanges import process_exchange
from pytest_statebench.domains.customer_support.tools.lookups import (
    get_customer,
    get_order,
    get_policies,
    get_product_details,
)
from pytest_statebench.domains.customer_support.tools.refunds import process_refund
from pytest_statebench.domains.customer_support.tools.returns import process_return
from pytest_statebench.domains.customer_support.tools.search import search_products
from pytest_statebench.domains.customer_support.tools.warranties import (
    get_warranty_status,
    process_warranty_claim,
)

TOOLS = (
    get_order,
    get_customer,
    search_products,
    get_product_details,
    get_policies,
    get_warranty_status,
    process_return,
    process_refund,
    cancel_order,
    process_exchange,
    process_warranty_claim,
)
