"""The tools, in the order they are offered to the agent."""

from pytest_statebench.domains.customer_support.tools import (
    cancellations,
    exchanges,
    lookups,
    refunds,
    returns,
    search,
    warranties,
)

TOOLS = (
    lookups.get_order,
    lookups.get_customer,
    search.search_products,
    lookups.get_product_details,
    lookups.get_policies,
    warranties.get_warranty_status,
    returns.process_return,
    refunds.process_refund,
    cancellations.cancel_order,
    exchanges.process_exchange,
    warranties.process_warranty_claim,
)
