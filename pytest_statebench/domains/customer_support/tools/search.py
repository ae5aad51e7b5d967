"""Ranking the catalogue against a free-text query."""

import re
from collections.abc import Iterator

from pytest_statebench.domains.customer_support.records import Product, SupportDatabase
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

WHOLE_NAME_POINTS = 100
PART_OF_NAME_POINTS = 70
TERM_POINTS = {"name": 10, "category": 5, "subcategory": 7}


@tool(
    "Search this task's catalogue by free text. It gives short ranked hits, each with product_id, name, "
    "matched_field, category, subcategory and in_stock. For price, stock, warranty and return window, use "
    "get_product_details.",
    Param("query", "The words to look for.", required=True),
)
def search_products(db: SupportDatabase, args: Json) -> Json:
    query = str(args.get("query", "")).strip()
    if not query:
        raise ToolError("query must not be empty.")
    hits = []
    for product in db.products.values():
        if matches := list(_matches(product, query.lower())):
            rank = (-sum(points for _, points in matches), product.name, product.product_id)
            hits.append((rank, _hit(product, matched_field=matches[0][0])))
    return {"query": query, "results": [hit for _, hit in sorted(hits)]}


def _matches(product: Product, query: str) -> Iterator[tuple[str, int]]:
    """The field and the points of each test that scores."""
    name = product.name.lower()
    if query in name:
        yield "name", WHOLE_NAME_POINTS if query == name else PART_OF_NAME_POINTS
    for term in re.findall(r"[a-z0-9]+", query):
        for field, points in TERM_POINTS.items():
            if term in getattr(product, field).lower():
                yield field, points


def _hit(product: Product, matched_field: str) -> Json:
    return {
        "product_id": product.product_id,
        "name": product.name,
        "matched_field": matched_field,
        "category": product.category,
        "subcategory": product.subcategory,
        "in_stock": product.in_stock,
    }
