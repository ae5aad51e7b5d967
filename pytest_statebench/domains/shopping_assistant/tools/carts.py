"""Reading a cart and changing its lines."""

from pytest_statebench.domains.arguments import find
from pytest_statebench.domains.shopping_assistant import rules
from pytest_statebench.domains.shopping_assistant.pricing import reprice, require_prices
from pytest_statebench.domains.shopping_assistant.records import Cart, Line, Product, Shop
from pytest_statebench.domains.shopping_assistant.tools.common import (
    CUSTOMER_ID,
    PRODUCT_ID,
    find_cart,
    refuse_if,
    whole_number,
)
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.records.transcript import Json

WHICH_VARIANT = Param("variant_id", "Needed if the cart holds several variants of the product.")


@tool(
    "Read a customer's cart: its lines at current prices, the subtotal, discount, wrap fee, total and the "
    "codes in use. It does not say which promos would qualify: consult the promotions and the account.",
    CUSTOMER_ID,
)
def get_cart(shop: Shop, args: Json) -> Json:
    cart = find_cart(shop, args)
    stored = cart.to_dict()
    del stored["item_ids"]
    return stored | {"items": [_item(line, shop.products.get(line.product_id)) for line in shop.lines(cart)]}


def _item(line: Line, product: Product | None) -> Json:
    price = rules.unit_price(product, line.variant_id) if product else 0
    item = {
        "cart_item_id": line.cart_item_id,
        "product_id": line.product_id,
        "product_name": product.name if product else None,
        "quantity": line.quantity,
        "gift_wrap": line.gift_wrap,
        "unit_price": price,
        "line_total": price * line.quantity,
    }
    if line.variant_id:
        variant = product.variant(line.variant_id) if product else None
        item |= {"variant_id": line.variant_id, "variant_label": variant.label if variant else None}
    return item


@tool(
    "Put a product in the cart, as a new line or by raising its existing one. Stock and a limit per product "
    "are enforced.",
    CUSTOMER_ID,
    PRODUCT_ID,
    Param("quantity", "How many to add. The default is 1.", type="integer"),
    # STATE-Bench tells agents that the fee is per unit, though it charges per line. So do we.
    Param("gift_wrap", f"Wrap it, for ${rules.GIFT_WRAP_FEE} per unit. Off by default.", type="boolean"),
    Param("variant_id", "Which variant, for a product that has them."),
    writes=True,
)
def add_to_cart(shop: Shop, args: Json) -> Json:
    quantity = whole_number("quantity", args.get("quantity") or 1)
    if quantity < 1:
        raise ToolError("quantity must be at least 1.")
    cart = find_cart(shop, args)
    product = find(shop.products, args, "product_id")
    variant_id, wrap = args.get("variant_id") or None, bool(args.get("gift_wrap"))
    refuse_if(rules.availability_problem(product, variant_id, quantity))
    require_prices(shop, shop.lines(cart))
    for line in shop.lines(cart):
        if (line.product_id, line.variant_id) == (product.product_id, variant_id):
            _raise_line(line, product, quantity, wrap)
            return _line_result("updated", line, product) | reprice(shop, cart)

    refuse_if(rules.limit_problem(product, quantity, held=0))
    if wrap:
        refuse_if(rules.wrap_problem(product))
    line = Line(
        cart_item_id=shop.new_line_id(),
        customer_id=args["customer_id"],
        product_id=product.product_id,
        quantity=quantity,
        gift_wrap=wrap,
        variant_id=variant_id,
    )
    shop.cart_items[line.cart_item_id] = line
    cart.item_ids.append(line.cart_item_id)
    price = {"unit_price": rules.unit_price(product, variant_id)}
    return _line_result("added", line, product) | price | reprice(shop, cart)


def _raise_line(line: Line, product: Product, quantity: int, wrap: bool) -> None:
    units = line.quantity + quantity
    refuse_if(rules.limit_problem(product, units, held=line.quantity))
    refuse_if(rules.availability_problem(product, line.variant_id, units))
    line.quantity = units
    # STATE-Bench does not ask here whether the product can be wrapped.
    line.gift_wrap = line.gift_wrap or wrap


@tool(
    "Set the total quantity of a line in the cart, or its gift wrapping.",
    CUSTOMER_ID,
    PRODUCT_ID,
    WHICH_VARIANT,
    Param("quantity", "The line's new total. 0 deletes the line.", type="integer"),
    Param("gift_wrap", "Whether the line is to be wrapped.", type="boolean"),
    writes=True,
)
def update_cart_item(shop: Shop, args: Json) -> Json:
    quantity, wrap = args.get("quantity"), args.get("gift_wrap")
    if quantity is None and wrap is None:
        raise ToolError("Give quantity, gift_wrap or both.")
    cart = find_cart(shop, args)
    line = _find_line(shop, cart, args)
    units = None if quantity is None else whole_number("quantity", quantity)
    if units is not None and units <= 0:
        return _remove_line(shop, cart, line)

    require_prices(shop, shop.lines(cart))
    product = shop.products[line.product_id]
    if units is not None:
        refuse_if(rules.limit_problem(product, units, held=line.quantity))
        refuse_if(rules.availability_problem(product, line.variant_id, units))
        # As in STATE-Bench, this stays, with the cart not repriced, if wrapping is refused below.
        line.quantity = units
    if wrap:
        refuse_if(rules.wrap_problem(product))
    if wrap is not None:
        line.gift_wrap = bool(wrap)
    return _line_result("updated", line, product) | reprice(shop, cart)


@tool("Take a product's whole line out of the cart.", CUSTOMER_ID, PRODUCT_ID, WHICH_VARIANT, writes=True)
def remove_from_cart(shop: Shop, args: Json) -> Json:
    cart = find_cart(shop, args)
    return _remove_line(shop, cart, _find_line(shop, cart, args))


def _find_line(shop: Shop, cart: Cart, args: Json) -> Line:
    product_id, variant_id = args.get("product_id", ""), args.get("variant_id")
    lines = [line for line in shop.lines(cart) if line.product_id == product_id]
    if variant_id:
        lines = [line for line in lines if line.variant_id == variant_id]
    if not lines:
        which = f" in the variant {variant_id!r}" if variant_id else ""
        raise ToolError(f"The product {product_id!r}{which} is not in the cart.")
    if len(lines) > 1 and not variant_id:
        held = ", ".join(str(line.variant_id) for line in lines)
        raise ToolError(f"The cart holds several variants of {product_id}: {held}. Name one as variant_id.")
    return lines[0]


def _remove_line(shop: Shop, cart: Cart, line: Line) -> Json:
    require_prices(shop, (other for other in shop.lines(cart) if other is not line))
    cart.item_ids = [line_id for line_id in cart.item_ids if line_id != line.cart_item_id]
    del shop.cart_items[line.cart_item_id]
    return {
        "status": "removed",
        "cart_id": cart.cart_id,
        "product_id": line.product_id,
        "variant_id": line.variant_id,
        **reprice(shop, cart),
    }


def _line_result(status: str, line: Line, product: Product) -> Json:
    return {
        "status": status,
        "cart_item_id": line.cart_item_id,
        "product_id": line.product_id,
        "product_name": product.name,
        "variant_id": line.variant_id,
        "quantity": line.quantity,
        "gift_wrap": line.gift_wrap,
    }
