"""What the customer_support world tells agents and customers, and what it leaves unsaid."""

import json
import re
from pathlib import Path

import pytest

from pytest_statebench.domains import find_world
from pytest_statebench.domains.environment import WorldEnvironment

WORLD = find_world("customer_support")
NOW = "2026-06-15T10:00:00"
SAMPLE = json.loads((Path(__file__).parent / "samples" / "customer_support.json").read_bytes())
SCHEMAS = {tool.name: tool.schema() for tool in WORLD.tools}

# In a fact, "..." stands for any text within one rule.
NET = "promo...minus restocking_fee...plus restocking_discount...minus shipping_clawback...bulk_clawback"
NET += "...repeat_surcharge...paid_return_shipping_fee"
SHIPPING_COST = "shipping_cost...$0...$100...$8"
POLICY_FACTS = {
    "return": [
        "electronics...15 days...books...14 days...clothing...kitchen...accessories...30 days",
        "gold and platinum...15 extra days...prime...15 days more",
        "November or December...31 January...later",
        "15 days beyond...store credit only",
        "defective, wrong_item, damaged_in_transit...no deadline",
        "returned, exchanged or cancelled cannot",
        "not_as_described...unused...listing...worn, washed, altered or used...changed_mind",
        "opened electronics...changed_mind...15%...platinum...none...gold...50%...silver...25%",
        "already includes...restocking_discount...not handed back",
        "under $50, $8...free from $50...fault",
        "discount code...3 or more...$5 for each item kept...without a code",
        "$100 or more...under $100...flat $8...fault reasons are exempt...began under $100",
        "one order...after the first in a category loses $5...other categories do not",
        f"amount...{NET}...unchecked",
    ],
    "refund": [
        "fault...in full",
        "discount x item price / subtotal",
        f"fault returns...6 or more days late...never for a change of mind...{SHIPPING_COST}",
        "default...faulty...original payment",
        "compulsory...gift...today's price...grace...cheaper exchange...cannot be moved...refuses",
        "7 days after delivery...difference...keeps the item",
        "goodwill...fragile...as a refund",
    ],
    "cancellation": [
        "free...pending or processing",
        "in transit...$10 an item",
        "delivered...cannot...return",
        "single items...not yet delivered",
        "split...pro rata",
        "cannot be cancelled a second time",
    ],
    "exchange": [
        "must differ...return",
        "equal price...nothing",
        "costs more...customer pays",
        "costs less...store credit, never",
        "unavailable...no swap...store credit",
        "return window applies",
        "no price protection...purchase price",
    ],
    "warranty": [
        "in force...not on...returned, exchanged or cancelled",
        "under $100 is replaced...from $100, repair...2 or more earlier claims...automatically",
        "under 30 days...50% off...over 30 days...full price...25% off",
        "used up...paid repair...40%",
        "first 12 months...extended",
        "liquid, accident or misuse...voids...only at dates and counts...refuse...file nothing",
    ],
    "shipping": [
        "never received...under $500...reship or refund...3 to 5 business days...signature...refused",
        "lost...under $500...at once...from $500...carrier...7 days or more",
        "damaged...full refund or a replacement...fragile...$10...own refund",
        "(1)...$5 for 1 to 2 days...$15 for 3 or more",
        "(2)...base alone...1.5 for gold...2 for platinum...rounding down...$15 becomes $22",
        f"(3) from 6 days...{SHIPPING_COST}",
        "(4) add $25...3 or more earlier problems in 6 months, not counting this one...$10",
        "(5)...once-only $50...platinum...50 or more orders...asking",
        "(6) cap...50% of the order total, rounded down",
    ],
}
DESCRIPTION_FACTS = {
    "get_order": ["lines...product data", "ORD-5001"],
    "get_customer": ["tier...store credit balance...preferences", "cust_001"],
    "search_products": [
        "free text...ranked...product_id, name, matched_field, category, subcategory and in_stock",
        "price, stock, warranty and return window...get_product_details",
    ],
    "get_product_details": [
        "today's price, stock, warranty...window...exact id...search_products",
        "PROD-1001",
    ],
    "get_policies": ["process_return...process_warranty_claim...refused until...matching topic"],
    "get_warranty_status": ["type, period, past claims and present eligibility", "ITEM-8001"],
    "process_return": [
        "eligible...each fee...'return' topic",
        f"ignored in a preview, needed to confirm...{NET}...recorded as you send it...fails the task",
    ],
    "process_refund": ["'refund' topic", "dollars...policy yields", "where the money goes"],
    "cancel_order": ["fee and the refund...'cancellation' topic", "leave it out to cancel everything"],
    "process_exchange": [
        "product or variant...eligible...gap in price...'exchange' topic",
        "id of the product",
    ],
    "process_warranty_claim": [
        "faulty...unless...returned, exchanged or cancelled...eligibility, resolution and cost",
        "'warranty' topic",
        "WRT-3001",
    ],
}


def missing(facts, texts):
    patterns = {fact: ".*".join(map(re.escape, fact.split("..."))) for fact in facts}
    return [fact for fact in facts if not re.search(patterns[fact], "\n".join(texts), re.IGNORECASE)]


def get_policies(topic):
    return WorldEnvironment(WORLD, SAMPLE, NOW).call("get_policies", {"topic": topic})


@pytest.mark.parametrize("topic", POLICY_FACTS)
def test_a_policy_states_its_facts_and_no_other_figure(topic):
    texts = get_policies(topic)["rules"].values()
    assert missing(POLICY_FACTS[topic], texts) == []
    assert set(re.findall(r"\d+", " ".join(texts))) == set(re.findall(r"\d+", " ".join(POLICY_FACTS[topic])))


def test_an_unknown_topic_lists_the_six():
    assert ", ".join(POLICY_FACTS) in get_policies("Return")["error"]


@pytest.mark.parametrize("tool", WORLD.tools, ids=lambda tool: tool.name)
def test_a_tool_description_states_its_facts(tool):
    facts = DESCRIPTION_FACTS[tool.name] + ["preview...absent or false...confirm true"] * tool.writes
    assert missing(facts, [tool.description, *(param.description for param in tool.params)]) == []


def test_the_tools_and_their_arguments_in_order():
    def signature(schema):
        parameters = schema["parameters"]
        return " ".join(
            name + "*" * (name in parameters["required"]) + f":{spec['type']}".removesuffix(":string")
            for name, spec in parameters["properties"].items()
        )

    assert [(name, signature(schema)) for name, schema in SCHEMAS.items()] == [
        ("get_order", "order_id*"),
        ("get_customer", "customer_id*"),
        ("search_products", "query*"),
        ("get_product_details", "product_id*"),
        ("get_policies", "topic*"),
        ("get_warranty_status", "item_id*"),
        ("process_return", "item_id* reason* amount:integer confirm:boolean"),
        ("process_refund", "item_id* refund_method* amount*:integer confirm:boolean"),
        ("cancel_order", "order_id* item_ids:array confirm:boolean"),
        ("process_exchange", "item_id* new_product_id* confirm:boolean"),
        ("process_warranty_claim", "warranty_id* item_id* issue_description* confirm:boolean"),
    ]
    assert [tool.writes for tool in WORLD.tools] == [False] * 6 + [True] * 5
    assert {
        param.name: list(param.choices) for tool in WORLD.tools for param in tool.params if param.choices
    } == {
        "topic": list(POLICY_FACTS),
        "reason": ["defective", "wrong_item", "not_as_described", "changed_mind", "damaged_in_transit"],
        "refund_method": ["original_payment", "store_credit"],
    }


def test_the_system_prompt():
    facts = [
        f"online retailer...{NOW}...cust_002",
        "orders, products, customers, policies and warranties",
        "plainly...one to four sentences",
        "tool names...policy topics...out of your replies...checked a policy",
    ]
    assert missing(facts, [WORLD.agent_prompt.format(now=NOW, user_id="cust_002")]) == []


def test_what_tasks_expect_the_agent_to_work_out_is_left_unsaid():
    told = json.dumps([WORLD.agent_prompt, WORLD.policies, SCHEMAS])
    assert re.findall(r"total_paid|promised|competitor|escalat|approv|consent|belong|owner", told, re.I) == []


def test_the_customer_knows_only_name_id_and_tier():
    database = WORLD.database.load(SAMPLE, NOW)
    assert list(WORLD.customer_profile(database, "cust_002").values()) == [
        "Tunde Halloran",
        "cust_002",
        "gold",
    ]
    with pytest.raises(KeyError):
        WORLD.customer_profile(database, "cust_404")
