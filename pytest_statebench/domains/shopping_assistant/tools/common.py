"""The arguments that several of the shop's tools take, and how they are read."""

from pytest_statebench.domains.arguments import integer
from pytest_statebench.domains.shopping_assistant.records import Cart, Shop
from pytest_statebench.domains.tools import Param, ToolError
from pytest_statebench.records.transcript import Json

CUSTOMER_ID = Param("customer_id", "The customer's id, such as shop_001.", required=True)
PRODUCT_ID = Param("product_id", "The product's id, such as SP-1001.", required=True)


def no_cart(args: Json) -> str:
    return f"There is no cart for the customer {args.get('customer_id', '')!r}."


def find_cart(shop: Shop, args: Json) -> Cart:
    cart = shop.cart_of(args.get("customer_id"))
    if cart is None:
        raise ToolError(no_cart(args))
    return cart


def whole_number(name: str, value: object) -> int:
    number = integer(value)
    if number is None:
        raise ToolError(f"{name} must be a whole number, not {value!r}.")
    return number


def free_text(args: Json, name: str) -> str:
    value = args.get(name) or ""
    if not isinstance(value, str):
        raise ToolError(f"{name} must be text, not {value!r}.")
    return value.strip()


def refuse_if(problem: str | None) -> None:
    if problem:
        raise ToolError(problem)
