"""The boundaries and oddities of the customer_support rules, through its tools."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError

from pytest_statebench.domains import find_world
from pytest_statebench.domains.environment import WorldEnvironment

WORLD = find_world("customer_support")
NOW = "2026-06-15T10:00:00"
SAMPLE = json.loads((Path(__file__).parent / "samples" / "customer_support.json").read_bytes())
SPLIT = {"payment_method": "split", "payment_details": {"gift_card": 100, "credit_card": 200}}
PROMO = {"discount_code": "TEN", "discount_amount": 20}
RETURNED = {"item_status": "returned", "return_reason": "changed_mind", "refund_method": "original_payment"}

WRITES = {
    "process_return": {"item_id": "ITEM-1", "reason": "changed_mind", "amount": 1},
    "process_refund": {"item_id": "ITEM-1", "refund_method": "original_payment", "amount": 20},
    "cancel_order": {"order_id": "ORD-1"},
    "process_exchange": {"item_id": "ITEM-1", "new_product_id": "NEW"},
    "process_warranty_claim": {"warranty_id": "WRT-1", "item_id": "ITEM-1", "issue_description": "hums"},
}
TOPICS = dict(zip(WRITES, ["return", "refund", "cancellation", "exchange", "warranty"], strict=True))


def ago(days, **more):
    return (datetime.fromisoformat(NOW) - timedelta(days, **more)).isoformat()


class Shop:
    """One order of kitchen goods, a line for each price. Each keyword overrides fields of one record.

    `item` is the first line and `others` the rest; `new` is a product to exchange for.
    """

    def __init__(self, prices=(60,), now=NOW, topics=None, **changes):
        def row(role, **fields):
            return fields | changes.get(role, {})

        product = SAMPLE["products"][1] | {"category": "kitchen", "price": 60, "return_window_days": 30}
        document = {
            "products": [
                row("product", **product | {"product_id": "OLD", "name": "Copper Pan"}),
                row("new", **product | {"product_id": "NEW", "name": "Iron Wok"}),
            ],
            "customers": [row("customer", customer_id="c", name="Odile", email="odile@example.com")],
            "orders": [
                row(
                    "order",
                    order_id="ORD-1",
                    customer_id="c",
                    order_date=ago(99),
                    delivery_date=ago(1),
                    subtotal=sum(prices),
                )
            ],
            "order_items": [
                row(
                    "item" if n == 1 else "others",
                    item_id=f"ITEM-{n}",
                    order_id="ORD-1",
                    product_id="OLD",
                    unit_price=price,
                )
                for n, price in enumerate(prices, start=1)
            ],
            "warranties": [
                row(
                    "warranty",
                    warranty_id="WRT-1",
                    order_id="ORD-1",
                    item_id="ITEM-1",
                    product_id="OLD",
                    end_date="2027-01-01",
                )
            ],
        }
        self.env = WorldEnvironment(WORLD, document, now)
        for topic in TOPICS.values() if topics is None else topics:
            self.env.call("get_policies", {"topic": topic})

    def call(self, tool, **arguments):
        return self.env.call(tool, WRITES.get(tool, {}) | arguments)

    def do(self, tool, **arguments):
        self.call(tool, **arguments)
        return self.call(tool, **arguments, confirm=True)

    def row(self, key="ITEM-1"):
        return next(rows[key] for rows in self.env.snapshot().values() if key in rows)

    @property
    def untouched(self):
        return self.env.diff().is_empty()


def assert_has(found, **expected):
    assert {name: found[name] for name in expected} == expected


class TestGates:
    @pytest.mark.parametrize("tool", WRITES)
    def test_a_write_needs_its_own_topic(self, tool):
        shop = Shop(topics={*TOPICS.values(), "shipping"} - {TOPICS[tool]})
        assert repr(TOPICS[tool]) in shop.call(tool)["error"]
        shop.call("get_policies", topic=TOPICS[tool])
        assert shop.call(tool)["status"] == "preview"
        assert shop.untouched

    @pytest.mark.parametrize("tool", WRITES)
    def test_a_confirmation_uses_up_a_preview_of_the_same_tool(self, tool):
        shop = Shop(prices=(60, 60))
        for other in WRITES.keys() - {tool}:
            shop.call(other)
        assert "error" in shop.call(tool, confirm=True)
        assert shop.untouched
        shop.call(tool)
        assert "error" not in shop.do(tool, item_ids=["ITEM-1"])
        if tool != "process_return":  # Which is rejected first, as the item is now closed.
            assert "error" in shop.call(tool, confirm=True)

    @pytest.mark.parametrize(
        ("tool", "change"),
        [
            ("process_return", {"reason": "defective"}),
            ("cancel_order", {"item_ids": ["ITEM-2"]}),
            ("process_exchange", {"new_product_id": "wok"}),
            ("process_warranty_claim", {"item_id": "ITEM-2"}),
        ],
    )
    def test_other_arguments_may_change_at_confirmation(self, tool, change):
        shop = Shop(prices=(60, 60))
        shop.call(tool)
        shop.call(tool, **change, confirm=True)
        assert not shop.untouched

    def test_a_refund_ticket_is_for_one_method_and_one_amount_by_value(self):
        shop = Shop()
        shop.call("process_refund")
        for change in [{"amount": "20"}, {"amount": 21}, {"refund_method": "store_credit"}]:
            assert "error" in shop.call("process_refund", **change, confirm=True)
        assert shop.call("process_refund", amount=20.0, confirm=True)["status"] == "refunded"

    def test_a_rejection_leaves_no_ticket(self):
        shop = Shop(order={"delivery_date": ago(60)})
        assert shop.call("process_return").keys() == {"status", "item_id", "reason"}
        assert "error" in shop.call("process_return", reason="defective", confirm=True)

    @pytest.mark.parametrize(
        ("confirm", "acts"), [("YES", True), (2, True), ([0], True), (" true", False), (None, False)]
    )
    def test_what_counts_as_confirming(self, confirm, acts):
        shop = Shop()
        shop.call("cancel_order")
        assert shop.call("cancel_order", confirm=confirm)["status"] == ("cancelled" if acts else "preview")


class TestLookups:
    @pytest.mark.parametrize("bad", ["ord-1", " ORD-1", None, 1, ["ORD-1"], {}])
    def test_ids_match_exactly(self, bad):
        assert Shop().call("get_order", order_id=bad).keys() == {"error"}

    def test_an_order_hides_fragility_and_leaves_out_an_unknown_product(self):
        shop = Shop(prices=(60, 60), others={"product_id": "GONE"})
        known, unknown = shop.call("get_order", order_id="ORD-1")["items"]
        assert known["product"]["name"] == "Copper Pan"
        assert "is_fragile" not in known["product"]
        assert unknown == shop.row("ITEM-2")
        assert shop.call("get_product_details", product_id="OLD")["is_fragile"] is True

    @pytest.mark.parametrize(
        ("tier", "benefits"),
        [
            ("silver", ["+0 days", "1.0x", False, True]),
            ("gold", ["+15 days", "1.5x", False, True]),
            ("platinum", ["+15 days", "2.0x", True, True]),
        ],
    )
    def test_benefits_do_not_count_prime_days(self, tier, benefits):
        shop = Shop(customer={"membership_tier": tier, "has_prime_shipping": True})
        assert list(shop.call("get_customer", customer_id="c")["benefits"].values()) == benefits

    @pytest.mark.parametrize(
        ("query", "hits"),
        [
            (" moss rain jacket m ", [("PROD-3", "name"), ("PROD-4", "name"), ("PROD-5", "name")]),
            ("jacket", [("PROD-4", "name"), ("PROD-3", "name")]),
            ("kitchen maps", [("PROD-5", "subcategory"), ("PROD-2", "category")]),
            ("kitchen kitchen maps", [("PROD-2", "category"), ("PROD-5", "subcategory")]),
            ("kitchen teapot", [("PROD-2", "category")]),
            (None, []),
        ],
    )
    def test_search_ranks_by_points_then_name(self, query, hits):
        result = WorldEnvironment(WORLD, SAMPLE, NOW).call("search_products", {"query": query})
        assert result["query"] == str(query).strip()
        assert [(hit["product_id"], hit["matched_field"]) for hit in result["results"]] == hits

    def test_a_blank_query_is_an_error(self):
        assert "error" in Shop().call("search_products", query="  ")

    def test_a_date_that_rules_need_is_checked_on_load(self):
        with pytest.raises(ValidationError, match="delivery_date"):
            Shop(order={"delivery_date": "last Tuesday"})


class TestReturns:
    @pytest.mark.parametrize(
        ("category", "customer", "window"),
        [
            ("electronics", {}, 15),
            ("books", {"membership_tier": "silver"}, 14),
            ("garden", {}, 30),
            ("kitchen", {"membership_tier": "gold"}, 45),
            ("kitchen", {"has_prime_shipping": True}, 45),
            ("books", {"membership_tier": "platinum", "has_prime_shipping": True}, 44),
        ],
    )
    def test_the_category_window_then_fifteen_days_of_store_credit(self, category, customer, window):
        def method(age):
            product, order = (
                {"category": category, "return_window_days": 1},
                {"delivery_date": ago(age, hours=23)},
            )
            return (
                Shop(product=product, customer=customer, order=order)
                .call("process_return")
                .get("refund_method")
            )

        assert [method(age) for age in (-3, window, window + 1, window + 15, window + 16)] == [
            *["original_payment"] * 2,
            *["store_credit"] * 2,
            None,
        ]

    @pytest.mark.parametrize(
        ("ordered", "now", "status"),
        [
            ("2025-11-01", "2026-01-31T00:00:00", "preview"),
            ("2025-12-01", "2026-01-31T00:00:00", "preview"),
            ("2025-11-01", "2026-01-31T00:00:01", "rejected"),
            ("2025-10-31", "2026-01-30T00:00:00", "rejected"),
        ],
    )
    def test_the_holiday_extension_ends_as_31_january_begins(self, ordered, now, status):
        shop = Shop(now=now, order={"order_date": ordered, "delivery_date": "2025-12-02"})
        assert shop.call("process_return")["status"] == status

    def test_a_fault_has_no_deadline_but_needs_a_delivery_and_an_open_item(self):
        def status(**changes):
            return Shop(**changes).call("process_return", reason="wrong_item")["status"]

        assert status(order={"delivery_date": ago(900)}) == "preview"
        assert status(order={"delivery_date": None, "shipping_status": "delivered"}) == "rejected"
        assert status(item={"item_status": "exchanged"}) == "rejected"
        assert "reshipment" in Shop().call("process_return", reason="missing")["error"]

    @pytest.mark.parametrize(
        ("tier", "fee", "discount"),
        [("standard", 13, 0), ("silver", 13, 3), ("gold", 13, 6), ("platinum", 0, 0)],
    )
    def test_restocking(self, tier, fee, discount):
        shop = Shop(prices=(93,), product={"category": "electronics"}, customer={"membership_tier": tier})
        assert_has(
            shop.do("process_return"),
            restocking_discount=discount,
            policy_computed_amount=93 - fee + discount,
        )
        assert shop.row()["restocking_fee"] == fee

    @pytest.mark.parametrize(
        ("prices", "changes", "charge", "changed_mind", "defective"),
        [
            ((49,), {}, "paid_return_shipping_fee", 8, 0),
            ((50,), {}, "paid_return_shipping_fee", 0, 0),
            ((99,), {}, "shipping_clawback", 0, 0),
            ((100,), {}, "shipping_clawback", 8, 0),
            ((60, 99), {}, "shipping_clawback", 8, 0),
            ((60, 100), {}, "shipping_clawback", 0, 0),
            ((60, 100), {"others": {"item_status": "cancelled"}}, "shipping_clawback", 8, 0),
            ((60, 10), {"order": PROMO}, "discount_adjustment", 17, 17),
            ((60, 10), {"order": {"discount_amount": 20}}, "discount_adjustment", 0, 0),
            ((60, 10), {"order": PROMO | {"subtotal": 0}}, "discount_adjustment", 0, 0),
            ((60, 10), {"order": PROMO}, "bulk_clawback", 0, 0),
            ((60, 10, 10), {"order": PROMO}, "bulk_clawback", 10, 10),
            ((60, 10, 10), {}, "bulk_clawback", 0, 0),
            ((60, 10, 10, 10), {"order": PROMO}, "bulk_clawback", 0, 0),
            ((60, 10, 10), {"others": RETURNED}, "repeat_surcharge", 5, 5),
            ((60, 10), {"others": {"item_status": "exchanged"}}, "repeat_surcharge", 0, 0),
            ((60, 10), {"others": RETURNED | {"product_id": "GONE"}}, "repeat_surcharge", 0, 0),
        ],
    )
    def test_deductions(self, prices, changes, charge, changed_mind, defective):
        shop = Shop(prices, **changes)
        assert shop.call("process_return")[charge] == changed_mind
        assert shop.call("process_return", reason="defective")[charge] == defective

    def test_deductions_stack_and_stop_at_zero(self):
        shop = Shop((140, 30, 30), order=PROMO, product={"category": "electronics"})
        assert shop.call("process_return")["refund_amount"] == 140 - 21 - 14 - 8 - 10
        assert Shop((5,)).call("process_return")["refund_amount"] == 0

    def test_a_gift_earns_credit_at_todays_price_unless_it_is_faulty(self):
        shop = Shop(order=PROMO | {"is_gift": True}, product={"category": "electronics", "current_price": 52})
        assert_has(
            shop.call("process_return", reason="defective"),
            refund_amount=40,
            refund_method="original_payment",
        )
        assert shop.do("process_return")["policy_computed_amount"] == 52
        assert_has(shop.row(), refund_method="store_credit", store_credit_only=True, restocking_fee=0)

    @pytest.mark.parametrize("reason", ["too loud", None, ["defective"]])
    def test_an_unlisted_reason_is_stored_and_acts_like_not_as_described(self, reason):
        shop = Shop((100,), product={"category": "electronics"})
        assert shop.do("process_return", reason=reason)["policy_computed_amount"] == 92
        assert_has(shop.row(), return_reason=reason, return_label_issued=False)

    @pytest.mark.parametrize(
        ("amount", "stored"), [(9999, 9999), (20.9, 20), (" +7 ", 7), (True, 1), (-0.5, 0)]
    )
    def test_any_whole_amount_is_stored_unchecked(self, amount, stored):
        shop = Shop(item={"refund_amount": 3})
        assert_has(shop.do("process_return", amount=amount), refund_amount=stored, policy_computed_amount=60)
        assert repr(shop.row()["refund_amount"]) == repr(stored)

    @pytest.mark.parametrize("amount", [None, -1, "20.00", "$20", [20]])
    def test_a_bad_amount_changes_nothing_and_keeps_the_ticket(self, amount):
        shop = Shop()
        assert "error" in shop.do("process_return", amount=amount)
        assert shop.untouched
        assert shop.call("process_return", confirm=True)["status"] == "returned"

    @pytest.mark.parametrize(
        ("other", "after_return", "after_exchange_credit"),
        [
            ("delivered", "partially_returned", "partially_returned"),
            ("exchanged", "fully_returned", "fully_returned"),
            ("cancelled", "partially_cancelled", "fully_returned"),
        ],
    )
    def test_order_status(self, other, after_return, after_exchange_credit):
        for tool, status in [("process_return", after_return), ("process_exchange", after_exchange_credit)]:
            shop = Shop((60, 60), others={"item_status": other}, new={"in_stock": False})
            shop.do(tool)
            assert shop.row("ORD-1")["status"] == status


class TestRefunds:
    @pytest.mark.parametrize("amount", [20.0, "20", -5, 10**6])
    def test_a_first_refund_is_stored_as_sent(self, amount):
        shop = Shop()
        assert shop.do("process_refund", amount=amount, refund_method="cheque")["mode"] == "refund"
        assert repr(shop.row()["refund_amount"]) == repr(amount)
        assert_has(shop.row(), refund_method="cheque", item_status="confirmed")

    @pytest.mark.parametrize(
        ("amount", "method", "mode", "stored_method", "goodwill"),
        [
            (50.0, "store_credit", "refund_method_update", "store_credit", 2),
            (50, "original_payment", "refund_method_update", "original_payment", 2),
            (10, "original_payment", "supplemental_refund", "original_payment", 12),
            (10, "store_credit", "goodwill_credit", "original_payment", 12),
        ],
    )
    def test_a_later_refund(self, amount, method, mode, stored_method, goodwill):
        shop = Shop(item=RETURNED | {"refund_amount": 50, "goodwill_credit": 2})
        result = shop.do("process_refund", amount=amount, refund_method=method)
        assert_has(result, mode=mode, total_goodwill_credit=goodwill)
        assert_has(shop.row(), refund_method=stored_method, goodwill_credit=goodwill)
        assert shop.row()["goodwill_credit_method"] == (method if goodwill > 2 else None)
        assert repr(shop.row()["refund_amount"]) == "50"

    @pytest.mark.parametrize(
        ("changes", "arguments"),
        [
            ({}, {"refund_method": "store_credit", "amount": 60.5}),
            ({}, {"refund_method": "store_credit", "amount": "60"}),
            ({"item": {"refund_amount": 20, "store_credit_only": True}}, {}),
            ({"item": RETURNED | {"refund_amount": 40, "restocking_fee": 20}}, {}),
            ({"item": RETURNED | {"refund_amount": 40, "restocking_fee": 0}}, {"amount": 0}),
            ({"item": {"refund_amount": 20}}, {"amount": "20"}),
            ({"item": {"refund_amount": 20}}, {"amount": None}),
            ({"order": SPLIT}, {"amount": "20"}),
        ],
    )
    def test_what_previews_well_but_cannot_be_confirmed(self, changes, arguments):
        shop = Shop(**changes)
        assert shop.call("process_refund", **arguments)["status"] == "preview"
        error = shop.call("process_refund", **arguments, confirm=True)["error"]
        assert shop.call("process_refund", **arguments, confirm=True) == {"error": error}  # Not "no ticket".
        assert shop.untouched

    def test_what_cannot_even_be_previewed(self):
        assert "error" in Shop(item={"item_status": "cancelled"}).call("process_refund")
        assert "error" in Shop().call("process_refund", amount=[20])
        assert "error" in Shop().call("process_refund", refund_method={})

    def test_a_split_shows_in_the_result_only_and_the_last_tender_gets_the_remainder(self):
        shop = Shop(order=SPLIT)
        assert_has(
            shop.do("process_refund"),
            refund_method="split",
            split_details={"credit_card": 13, "gift_card": 7},
        )
        assert shop.row()["refund_method"] == "original_payment"
        assert "split_details" not in shop.do("process_refund", refund_method="store_credit")
        assert (
            Shop(order={"payment_method": "split"}).do("process_refund", amount="20")["split_details"] == {}
        )


class TestCancellations:
    @pytest.mark.parametrize(
        ("shipping", "fee"),
        [
            ("pending", 0),
            ("processing", 0),
            ("lost", 0),
            ("in_transit", 20),
            ("delivered", None),
            ("damaged", None),
        ],
    )
    def test_the_shipping_status_decides(self, shipping, fee):
        shop = Shop((900, 60), order={"shipping_status": shipping})
        assert shop.do("cancel_order").get("cancellation_fee") == fee
        assert shop.untouched == (fee is None)

    def test_closed_lines_are_charged_too_with_no_floor(self):
        shop = Shop((4, 2, 60), item=RETURNED, order=SPLIT | PROMO | {"shipping_status": "in_transit"})
        assert_has(
            shop.do("cancel_order", item_ids=["ITEM-2", "ITEM-1"]),
            items_cancelled=["ITEM-1", "ITEM-2"],
            refund_amount=-14,
            split_details={"credit_card": -9, "gift_card": -5},
        )
        assert_has(shop.row(), item_status="cancelled", refund_amount=-6, refund_method="split")
        assert shop.row("ORD-1")["status"] == "partially_cancelled"

    @pytest.mark.parametrize("item_ids", [None, [], "", 0])
    def test_naming_nothing_cancels_everything_once(self, item_ids):
        shop = Shop((60, 60))
        assert shop.do("cancel_order", item_ids=item_ids)["items_cancelled"] == ["ITEM-1", "ITEM-2"]
        assert_has(shop.call("cancel_order"), status="rejected", order_id="ORD-1")

    @pytest.mark.parametrize("item_ids", [["ITEM-9"], ["ITEM-1", "ITEM-1"], [["ITEM-1"]], "ITEM-1", 1])
    def test_bad_item_ids_outrank_a_rejection(self, item_ids):
        assert "error" in Shop(order={"status": "cancelled"}).call("cancel_order", item_ids=item_ids)

    def test_an_order_without_lines_is_an_error(self):
        assert "error" in Shop(prices=()).call("cancel_order")


class TestExchanges:
    @pytest.mark.parametrize(("price", "pays", "credit"), [(75, 15, None), (60, 0, None), (45, 0, 15)])
    def test_a_swap_goes_by_the_list_price(self, price, pays, credit):
        shop = Shop(new={"price": price, "current_price": 1}, item={"quantity": 2})
        assert_has(shop.do("process_exchange"), price_difference=price - 60, customer_pays=pays)
        assert_has(shop.row(), item_status="exchanged", replacement_item_id="ITEM-2", refund_amount=credit)
        assert shop.row()["refund_method"] == (credit and "store_credit")
        assert_has(
            shop.row("ITEM-2"), product_id="NEW", unit_price=price, quantity=2, item_status="confirmed"
        )
        assert "orders" not in shop.env.diff().modified

    @pytest.mark.parametrize(
        ("old", "new"), [("ITEM-007-b", "ITEM-8"), ("ITEM-x", "ITEM-8001"), ("L-9", "ITEM-8001")]
    )
    def test_the_new_lines_id(self, old, new):
        assert Shop(item={"item_id": old}).do("process_exchange", item_id=old)["new_item_id"] == new

    def test_a_closed_line_can_be_swapped_again(self):
        shop = Shop()
        assert [shop.do("process_exchange")["new_item_id"] for _ in range(2)] == ["ITEM-2", "ITEM-3"]

    @pytest.mark.parametrize(
        ("delivered", "status"), [(ago(22), "preview"), (ago(23), "rejected"), (None, "rejected")]
    )
    def test_the_products_own_window_applies_without_grace(self, delivered, status):
        shop = Shop(
            product={"return_window_days": 7},
            customer={"membership_tier": "gold"},
            order={"delivery_date": delivered},
        )
        assert shop.call("process_exchange")["status"] == status

    def test_the_new_product_may_be_named(self):
        shop = Shop()
        for name in [" WOK ", "the iron wok, please"]:
            assert shop.call("process_exchange", new_product_id=name)["new_product_id"] == "NEW"
        for unknown in ["kettle", None, 7]:
            assert "error" in shop.call("process_exchange", new_product_id=unknown)
        # Blank picks the first product, which here is the item's own.
        assert shop.call("process_exchange", new_product_id=" ")["status"] == "rejected"

    def test_out_of_stock_gives_credit_that_can_later_become_cash(self):
        shop = Shop(new={"in_stock": False})
        assert_has(shop.call("process_exchange"), out_of_stock=True, store_credit_amount=60)
        assert shop.call("process_exchange", confirm=True)["status"] == "store_credit_issued"
        assert_has(shop.row(), item_status="returned", refund_amount=60, refund_method="store_credit")
        assert shop.do("process_refund", amount=60)["mode"] == "refund_method_update"


class TestWarranties:
    @pytest.mark.parametrize(
        ("price", "claims", "lapsed", "resolution", "cost", "replaced", "says"),
        [
            (99, 0, -9, "full_replacement", 0, True, "covers"),
            (100, 1, 0, "repair", 0, False, "covers"),
            (100, 2, 0, "full_replacement", 0, True, "repeat"),
            (104, 2, 1, "discounted_repair", 20, False, "expired 1 day"),
            (104, 0, 30, "discounted_repair", 20, False, "50% off"),
            (104, 0, 31, "paid_repair_or_discounted_replacement", 0, True, "25% off"),
            (104, 3, -9, "paid_repair", 41, False, "limit"),
        ],
    )
    def test_remedies(self, price, claims, lapsed, resolution, cost, replaced, says):
        shop = Shop((price,), warranty={"claim_count": claims, "end_date": ago(lapsed), "status": "voided"})
        preview = shop.call("process_warranty_claim")
        assert_has(preview, resolution=resolution, cost=cost, eligible=claims < 3)
        assert says in preview["reason"]
        new_id = "ITEM-2" if replaced else None
        assert shop.call("process_warranty_claim", confirm=True)["replacement_item_id"] == new_id
        assert_has(shop.row("WRT-1"), claim_count=claims + 1, status="claimed", resolution=resolution)
        assert_has(shop.row(), item_status="confirmed", replacement_item_id=new_id)

    @pytest.mark.parametrize(
        ("end", "active", "until", "past", "resolution"),
        [
            ("2026-06-18", True, 2, 0, "full_replacement"),
            (NOW, True, 0, 0, "full_replacement"),
            ("2026-06-15", False, 0, 0, "full_replacement"),
            ("2026-06-14", False, 0, 1, "discounted_repair"),
        ],
    )
    def test_cover_outlasts_the_status_by_a_day(self, end, active, until, past, resolution):
        shop = Shop(warranty={"end_date": end})
        status = shop.call("get_warranty_status", item_id="ITEM-1")
        assert_has(status, is_active=active, days_until_expiry=until, days_past_expiry=past)
        assert shop.call("process_warranty_claim")["resolution"] == resolution

    def test_no_warranty_is_an_answer_but_no_item_is_an_error(self):
        shop = Shop((60, 60))
        assert shop.call("get_warranty_status", item_id="ITEM-2")["has_warranty"] is False
        assert "error" in shop.call("get_warranty_status", item_id="ITEM-3")

    @pytest.mark.parametrize("changes", [{"item": RETURNED}, {"warranty": {"end_date": ""}}])
    def test_a_claim_needs_an_open_item_and_an_end_date(self, changes):
        assert "error" in Shop(**changes).call("process_warranty_claim")
