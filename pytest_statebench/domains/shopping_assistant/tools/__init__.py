"""The shop's tools. None needs a look-up or a confirmation first: the judge checks for consent."""

from pytest_statebench.domains.shopping_assistant.tools import (
    carts,
    catalogue,
    information,
    loyalty,
    promos,
    shipping,
)

TOOLS = (
    catalogue.search_products,
    catalogue.get_product_details,
    catalogue.get_variants,
    information.get_customer_account,
    carts.get_cart,
    catalogue.check_compatibility,
    promos.get_promotions,
    information.get_policies,
    promos.validate_promo,
    carts.add_to_cart,
    carts.update_cart_item,
    carts.remove_from_cart,
    promos.apply_promo,
    promos.remove_promo,
    loyalty.redeem_loyalty_points,
    loyalty.cancel_loyalty_redemption,
    shipping.get_shipping_options,
    shipping.set_shipping_option,
)
