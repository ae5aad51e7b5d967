"""Finding and inspecting products."""

import math
import operator
from contextlib import suppress

from pytest_statebench.domains.arguments import find
from pytest_statebench.domains.shopping_assistant import rules, search
from pytest_statebench.domains.shopping_assistant.records import CATEGORIES, Product, Shop
from pytest_statebench.domains.shopping_assistant.tools.common import PRODUCT_ID, free_text, whole_number
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

LISTED_FIELDS = (
    "product_id",
    "name",
    "brand",
    "category",
    "subcategory",
    "price",
    "rating",
    "review_count",
    "in_stock",
)


@tool(
    f"Search the catalogue and get at most {search.MAX_RESULTS} ranked products. The category, price, rating "
    "and stock filters exclude products outright. The query ranks the rest by name, brand, subcategory, "
    "description and specs (keys and values). A query that hits nothing returns only a note: widen it or "
    "loosen the filters. There are no ready-made recommendations, so judge from the catalogue's data.",
    Param("query", "What to look for. One to four general keywords work best."),
    Param("category", "Keep only this category.", choices=CATEGORIES),
    Param("min_price", "The lowest price to keep, in dollars.", type="integer"),
    Param("max_price", "The highest price to keep, in dollars.", type="integer"),
    Param("min_rating", "The lowest rating to keep, from 1.0 to 5.0.", type="number"),
    Param("in_stock_only", "Keep only products that are in stock.", type="boolean"),
    Param("sort_by", "The order of the results. The default is relevance.", choices=search.SORT_ORDERS),
)
def search_products(shop: Shop, args: Json) -> Json:
    query = free_text(args, "query")
    candidates = _filter(list(shop.products.values()), args)
    found = search.rank(candidates, query, str(args.get("sort_by")))
    listed = [
        {field: getattr(product, field) for field in LISTED_FIELDS} for product in found[: search.MAX_RESULTS]
    ]
    result: Json = {"products": listed, "total_found": len(found)}
    if not candidates:
        result["note"] = "The filters excluded every product. Loosen them."
    elif not found:
        result["note"] = "The query hit nothing. Try other words."
    return result


def _filter(products: list[Product], args: Json) -> list[Product]:
    if category := args.get("category"):
        products = [product for product in products if product.category == category]
    for name, read, field, passes in (
        ("min_price", whole_number, "price", operator.ge),
        ("max_price", whole_number, "price", operator.le),
        ("min_rating", _decimal, "rating", operator.ge),
    ):
        # As in STATE-Bench, an unreadable bound goes unnoticed when no product is left to test against it.
        if products and args.get(name) is not None:
            bound = read(name, args[name])
            products = [product for product in products if passes(getattr(product, field), bound)]
    return [product for product in products if product.in_stock or not args.get("in_stock_only")]


def _decimal(name: str, value: object) -> float:
    with suppress(ValueError):
        if not math.isnan(number := float(str(value))):
            return number
    raise ToolError(f"{name} must be a number, not {value!r}.")


@tool(
    "Read a product's whole record: specs, description, stock, days to ship, whether it can be gift wrapped, "
    "compatible devices, any recent price cut, and variants.",
    PRODUCT_ID,
)
def get_product_details(shop: Shop, args: Json) -> Json:
    product = find(shop.products, args, "product_id")
    estimate = f"{rules.business_days(product.shipping_days)} by standard shipping"
    return product.to_dict() | {"shipping_estimate": estimate}


@tool(
    "List a product's variants, such as colours or sizes, each with its stock and its real price. The list "
    "is empty if there are none. A product that has variants can only be added to a cart with a variant_id.",
    PRODUCT_ID,
)
def get_variants(shop: Shop, args: Json) -> Json:
    product = find(shop.products, args, "product_id")
    variants = [
        {
            "variant_id": variant.variant_id,
            "label": variant.label or "",
            "effective_price": product.price + variant.price_delta,
            "in_stock": variant.in_stock,
            "stock_quantity": variant.stock_quantity,
        }
        for variant in product.read_variants()
    ]
    result = {
        "product_id": product.product_id,
        "product_name": product.name,
        "base_price": product.price,
        "variants": variants,
    }
    if not variants:
        result["note"] = "There are no variants, so no variant_id is needed to add this product."
    return result


@tool(
    "Test whether a product works with a device. An unrecognised device name brings back all known names.",
    PRODUCT_ID,
    Param("device_name", "The device's model name, spelled as the catalogue has it.", required=True),
)
def check_compatibility(shop: Shop, args: Json) -> Json:
    product = find(shop.products, args, "product_id")
    device = free_text(args, "device_name")
    known = sorted({name for other in shop.products.values() for name in other.compatible_with})

    def answer(compatible: bool, device: str, reason: str) -> Json:
        return {
            "compatible": compatible,
            "product_id": product.product_id,
            "device": device,
            "reason": reason,
        }

    if listed := _spelling(device, product.compatible_with):
        return answer(True, listed, f"{product.name} works with {listed}.")
    if _spelling(device, known):
        own = ", ".join(product.compatible_with) or "none"
        return answer(False, device, f"{product.name} does not work with {device}. Devices it lists: {own}.")
    reason = f"The device name {device!r} is unrecognised. Known devices: {', '.join(known) or 'none'}."
    return answer(False, device, reason) | {"canonical_devices": known}


def _spelling(device: str, names: list[str]) -> str | None:
    return next((name for name in names if name.lower() == device.lower()), None)
