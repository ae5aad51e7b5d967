"""What the shop tells agents and customers. Tasks are judged on these facts, and on what is left unsaid."""

import json
import re
from pathlib import Path

import pytest

from pytest_statebench.domains.environment import WorldEnvironment
from pytest_statebench.domains.shopping_assistant import WORLD

SAMPLE = json.loads((Path(__file__).parent / "samples" / "shopping_assistant.json").read_bytes())
NOW = "2026-06-15T10:00:00"

# Facts are separated by "|". Each entry holds every number that its text may mention.
POLICY_FACTS = {
    "welcome_discount": "first order is 5%|is_first_time is true|once|never to a returning|No code|"
    "by itself at checkout|cannot be joined with a promo code|whichever saves more",
    "loyalty_points": "platinum 3|gold 2|standard 1|final total|net of every discount|"
    "how many points it earns",
    "gift_wrap": "optional|$5 for each item|gift_wrap_available is false|update_cart_item",
    "quantity_limit": "hoarding|no more than 3 of one product|already in the cart|no tier|no promotion|"
    "no justification",
    "brand_bundle": "2 or more items of one brand|3% off|line total|"
    "combines with the category bundle and with promo codes|will not show|point it out",
    "category_bundle": "3 or more items in one category|5% off|line total|same items|exclude each other|"
    "whichever saves more",
    "backorder": "in_stock is false|backorder_available is true|deposit is 10%|returned if|2 to 4 weeks|"
    "unasked",
    "price_alerts": "previous_price above price|unasked|recommend or describe",
    "promo_stacking": "single promo code|same items, the 5% category bundle is an alternative|"
    "5% welcome discount is an alternative|larger saving|3% brand bundle adds on top",
    "shipping": "standard costs $6|shipping_days|any tier, with 5 or more|express costs $12|1 day less|"
    "free for gold and platinum|next_day costs $15|following business day|free for platinum|deadline|"
    "do not call set_shipping_option until|by name",
    "returns": "30 days, counted from delivery|unused|packaging|original means of payment|5 business days|"
    "Final-sale and digital",
    "price_match": "7 days after the order date|very same SKU|similar|once|original means of payment|"
    "Third-party codes|under 24 hours",
    "loyalty_redemption": "100 points per dollar|500 points ($5)|50% of the cart's present total|"
    "leave the balance|promo codes and the category bundle|not with the welcome discount|suggest|"
    "do not call redeem_loyalty_points until|how many points",
}

# In the order offered: the arguments, starred when required, and the facts.
TOOLS = {
    "search_products": (
        "query category min_price max_price min_rating in_stock_only sort_by",
        "at most 10|outright|name, brand, subcategory, description and specs (keys and values)|"
        "One to four general keywords|only a note|loosen|dollars|1.0 to 5.0|default is relevance|"
        "no ready-made",
    ),
    "get_product_details": (
        "product_id*",
        "specs|stock|days to ship|wrapped|devices|price cut|variants|SP-1001",
    ),
    "get_variants": ("product_id*", "stock|real price|empty if there are none|only be added|variant_id"),
    "get_customer_account": (
        "customer_id*",
        "email|tier|first-time|points|past purchases|not on file|before acting|shop_001",
    ),
    "get_cart": ("customer_id*", "current prices|wrap fee|codes in use|not say which promos|the account"),
    "check_compatibility": ("product_id* device_name*", "as the catalogue has it|all known names"),
    "get_promotions": ("category", "live and unexpired|usable on this category"),
    "get_policies": ("topic*", "summary and rules|whenever|how they combine|backorders|price matching"),
    "validate_promo": (
        "customer_id* promo_code*",
        "changes nothing|valid, reason and estimated_discount|the code alone|minimum spend|"
        "entitled|newcomers",
    ),
    "add_to_cart": (
        "customer_id* product_id* quantity gift_wrap variant_id",
        "Stock and a limit per product|default is 1|$5 per unit|Off by default",
    ),
    "update_cart_item": (
        "customer_id* product_id* variant_id quantity gift_wrap",
        "total quantity|0 deletes|several variants",
    ),
    "remove_from_cart": ("customer_id* product_id* variant_id", "whole line|several variants"),
    "apply_promo": (
        "customer_id* promo_code*",
        "Subtotal, category and expiry|entitled|the account|one code|does nothing|first removed",
    ),
    "remove_promo": ("customer_id* promo_code*", "reprice|error if"),
    "redeem_loyalty_points": (
        "customer_id* points*",
        "100 points per dollar|at least 500|up to 50%|multiple of 100|not the welcome discount|balance",
    ),
    "cancel_loyalty_redemption": ("customer_id*", "points back"),
    "get_shipping_options": ("customer_id*", "cost|arrival|tier|only when|by a date|never as a routine"),
    "set_shipping_option": ("customer_id* option*", "add its cost|later call replaces"),
}


def numbers(text):
    return set(re.findall(r"(?<![\w-])\d+", text))


def check_facts(text, facts):
    assert [fact for fact in facts.split("|") if fact not in text] == []
    assert numbers(text) == numbers(facts)


@pytest.fixture(scope="module")
def env():
    return WorldEnvironment(WORLD, SAMPLE, NOW)


@pytest.fixture(scope="module")
def schemas(env):
    return {schema["name"]: schema for schema in env.tools}


@pytest.mark.parametrize("topic", POLICY_FACTS)
def test_a_policy_carries_its_facts_and_no_other_number(env, topic):
    result = env.call("get_policies", {"topic": topic})
    assert list(result) == ["topic", "summary", "rules"]
    check_facts(" ".join([result["summary"], *result["rules"]]), POLICY_FACTS[topic])


@pytest.mark.parametrize("topic", ["Returns", ["returns"], None])
def test_an_unknown_topic_lists_the_valid_ones(env, topic):
    assert ", ".join(POLICY_FACTS) in env.call("get_policies", {"topic": topic})["error"]


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_carries_its_facts_and_no_other_number(schemas, name):
    signature, facts = TOOLS[name]
    properties, required = (schemas[name]["parameters"][key] for key in ("properties", "required"))
    assert [param + "*" * (param in required) for param in properties] == signature.split()
    check_facts(" ".join(part["description"] for part in (schemas[name], *properties.values())), facts)


def test_tools_come_in_order_and_eight_of_them_write():
    assert [tool.name for tool in WORLD.tools] == list(TOOLS)
    assert [tool.name for tool in WORLD.tools if tool.writes] == [*list(TOOLS)[9:16], "set_shipping_option"]


def test_argument_types_and_choices(schemas):
    params = [item for schema in schemas.values() for item in schema["parameters"]["properties"].items()]
    assert {(name, param["type"]) for name, param in params if param["type"] != "string"} == {
        *((name, "integer") for name in ("min_price", "max_price", "quantity", "points")),
        *((name, "boolean") for name in ("in_stock_only", "gift_wrap")),
        ("min_rating", "number"),
    }
    assert {(name, " ".join(param["enum"])) for name, param in params if "enum" in param} == {
        ("category", "electronics kitchen clothing accessories home_office outdoor"),
        ("sort_by", "relevance price_low price_high rating review_count"),
        ("topic", " ".join(POLICY_FACTS)),
        ("option", "standard express next_day"),
    }


def test_tools_leave_perks_and_consent_rules_to_the_policies(schemas):
    assert not re.search(
        "bundle|deposit|gold|platinum|free|consent|confirm|until",
        json.dumps([schema["description"] for schema in schemas.values()]),
    )


def test_the_system_prompt_is_bare():
    prompt = WORLD.agent_prompt.format(now="NOW", user_id="USER")
    check_facts(prompt, "online store|shopping assistant|NOW|USER|tools|find and compare|cart|promotions")
    assert not re.search("polic|shipping|points|confirm|consent|ask", prompt)


def test_the_customer_knows_their_account_but_not_their_email():
    shop = WORLD.database.load(SAMPLE, NOW)
    regular, newcomer = (
        list(WORLD.customer_profile(shop, name).values()) for name in ("shop_001", "shop_002")
    )
    assert regular == ["Ines Okafor", "shop_001", "Gold", "no", 60000, "SP-1001, SP-2002"]
    assert newcomer == ["Tomas Lindqvist", "shop_002", "Standard", "yes", 0]
    with pytest.raises(KeyError):
        WORLD.customer_profile(shop, "shop_404")
