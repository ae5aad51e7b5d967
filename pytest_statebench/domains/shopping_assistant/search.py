"""How a query scores and orders products."""

import re
from collections.abc import Callable

from pytest_statebench.domains.shopping_assistant.records import Product

MAX_RESULTS = 10
NAME_OR_BRAND_SCORE = 7
ELSEWHERE_SCORE = 2

_SORT_KEYS: dict[str, Callable[[Product], float]] = {
    "price_low": lambda product: product.price,
    "price_high": lambda product: -product.price,
    "rating": lambda product: -product.rating,
    "review_count": lambda product: -product.review_count,
}
SORT_ORDERS = ("relevance", *_SORT_KEYS)


def rank(products: list[Product], query: str, sort_by: str) -> list[Product]:
    """The products that the query hits, or all if it has no terms. Ties keep the order given."""
    terms = re.findall(r"[a-z0-9]{2,}", query.lower())
    scores = {product.product_id: _score(product, terms) for product in products}
    hits = [product for product in products if scores[product.product_id] or not terms]
    if sort_by in _SORT_KEYS:
        return sorted(hits, key=_SORT_KEYS[sort_by])
    return sorted(hits, key=lambda product: (-scores[product.product_id], -product.rating))


def _score(product: Product, terms: list[str]) -> int:
    labels = (label.replace("_", " ") for label in (product.subcategory, *product.specs))
    values = (text for text in map(str, product.specs.values()) if not text.lstrip()[:1].isdigit())
    worth = dict.fromkeys(_words(product.description, *labels, *values), ELSEWHERE_SCORE)
    worth |= dict.fromkeys(_words(product.name, product.brand), NAME_OR_BRAND_SCORE)
    return sum(worth.get(term, 0) for term in terms)


def _words(*texts: str) -> list[str]:
    return re.findall(r"\w+", " ".join(texts).lower())
