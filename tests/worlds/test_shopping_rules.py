"""The shop's rules at their boundaries, its quirks, and the facts that its messages carry."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from pytest_statebench.domains.environment import WorldEnvironment
from pytest_statebench.domains.shopping_assistant import WORLD

SAMPLE = (Path(__file__).parent / "samples" / "shopping_assistant.json").read_text(encoding="utf-8")
LAPTOP, DOCK, STYLUS = "SP-1001", "SP-1002", "SP-1003"
KETTLE, TIMER, JACKET, KAYAK = "SP-2001", "SP-2002", "SP-3001", "SP-4001"
GOLD = "shop_001"  # One $40 kettle, and 60,000 points.
NEWCOMER = "shop_002"  # An empty cart.
RESUMED = "shop_003"  # Platinum, with stale figures, an expired code and 1,000 points redeemed.


class Visit:
    """One shopper's calls on the sample. `edits` maps a row's id to new fields, or to None to drop it."""

    def __init__(self, customer=GOLD, edits=(), now="2026-06-15T10:00:00"):
        document = json.loads(SAMPLE)
        for row_id, fields in dict(edits).items():
            [(rows, row)] = [(t, r) for t in document.values() for r in t if next(iter(r.values())) == row_id]
            if fields is None:
                rows.remove(row)
            else:
                row.update(fields)
        self.customer = customer
        self.env = WorldEnvironment(WORLD, document, now)

    def __call__(self, name, **arguments):
        result = self.env.call(name, {"customer_id": self.customer, **arguments})
        assert "error" not in result
        return result

    def refusal(self, name, **arguments):
        before = self.env.snapshot()
        result = self.env.call(name, {"customer_id": self.customer, **arguments})
        assert list(result) == ["error"]
        assert self.env.snapshot() == before
        return result["error"]

    def add(self, product_id, **arguments):
        return self("add_to_cart", product_id=product_id, **arguments)

    def update(self, product_id, **arguments):
        return self("update_cart_item", product_id=product_id, **arguments)

    def search(self, **arguments):
        return [product["product_id"] for product in self("search_products", **arguments)["products"]]

    def cart(self, *fields):
        return pick(self("get_cart"), *fields)


def pick(result, *fields):
    return tuple(result[field] for field in fields)


def missing(text, *facts):
    return [fact for fact in facts if fact not in text]


class TestLoading:
    def test_only_what_can_change_is_in_the_snapshot(self):
        assert set(Visit().env.snapshot()) == {"carts", "cart_items", "customers"}

    def test_absent_fields_take_defaults_and_unknown_ones_are_dropped(self):
        details = Visit(edits={TIMER: {"aisle": 4}})("get_product_details", product_id=TIMER)
        assert len(details) == 19
        assert pick(details, "stock_quantity", "shipping_days", "variants") == (50, 3, None)
        assert repr(details["rating"]) == "4"
        assert details["shipping_estimate"] == "3 business days by standard shipping"

    @pytest.mark.parametrize(
        ("edits", "field"),
        [
            ({"TENTH": {"expiry_date": "soon"}}, "expiry_date"),
            ({"TENTH": {"expiry_date": "2026-12-31T00:00:00Z"}}, "expiry_date"),
            ({JACKET: {"variants": [{"label": "Small"}]}}, "variant_id"),
            ({KETTLE: {"price": 39.5}}, "price"),
        ],
    )
    def test_what_a_tool_could_not_read_is_refused_on_load(self, edits, field):
        with pytest.raises(ValidationError, match=field):
            Visit(edits=edits)

    def test_a_stale_cart_shows_current_lines_and_stored_figures(self):
        visit = Visit(RESUMED)
        cart = visit("get_cart")
        assert [item["line_total"] for item in cart["items"]] == [800, 40]
        assert pick(cart, "subtotal", "discount_amount", "total") == (940, 94, 847)
        assert "item_ids" not in cart
        visit.update(KETTLE, quantity=1)
        assert visit.cart("subtotal", "applied_promo_codes", "total") == (840, [], 841)

    def test_an_id_without_a_line_is_skipped_but_makes_the_cart_shippable(self):
        visit = Visit(edits={"CI-0007": None})
        assert visit.cart("items") == ([],)
        assert visit("set_shipping_option", option="standard")["cart_total"] == 6

    @pytest.mark.parametrize(
        ("name", "arguments"),
        [
            ("add_to_cart", {"product_id": TIMER}),
            ("update_cart_item", {"product_id": KETTLE, "quantity": 2}),
            ("remove_from_cart", {"product_id": KETTLE}),
            ("remove_promo", {"promo_code": "THAW"}),
            ("cancel_loyalty_redemption", {}),
            ("set_shipping_option", {"option": "express"}),
        ],
    )
    def test_a_cart_with_an_unknown_product_cannot_be_repriced(self, name, arguments):
        assert LAPTOP in Visit(RESUMED, {LAPTOP: None}).refusal(name, **arguments)

    def test_an_unknown_product_can_be_read_and_removed(self):
        visit = Visit(edits={KETTLE: None})
        [item] = visit("get_cart")["items"]
        assert pick(item, "product_name", "unit_price", "line_total") == (None, 0, 0)
        assert KETTLE in visit.refusal("redeem_loyalty_points", points=500)
        assert visit("remove_from_cart", product_id=KETTLE)["cart_total"] == 0


class TestSearch:
    @pytest.mark.parametrize(
        ("query", "found"),
        [
            ("LAPTOP", [LAPTOP, DOCK]),
            ("laptops", []),
            ("marshworks", [DOCK, LAPTOP]),
            ("station", [DOCK]),
            ("battery", [LAPTOP]),
            ("steel", [LAPTOP]),
            ("false", [LAPTOP]),
            ("soldered", []),
            ("glare", []),
            ("caf", []),
            ("kitchen sp 1001 egret moss", []),
            ("kettle ports ports ports", [KETTLE, DOCK]),
            ("kettle ports ports ports ports", [DOCK, KETTLE]),
            ("a ?", [DOCK, LAPTOP, STYLUS, JACKET, KETTLE, TIMER, KAYAK]),
        ],
    )
    def test_queries(self, query, found):
        assert Visit().search(query=query) == found

    @pytest.mark.parametrize(
        ("sort_by", "found"),
        [
            ("price_low", [STYLUS, JACKET, KAYAK]),
            ("price_high", [KAYAK, JACKET, STYLUS]),
            ("rating", [STYLUS, JACKET, KAYAK]),
            ("review_count", [STYLUS, JACKET, KAYAK]),
            (["rating"], [KAYAK, STYLUS, JACKET]),
        ],
    )
    def test_orders(self, sort_by, found):
        assert Visit().search(query="fenland kayak", sort_by=sort_by) == found

    @pytest.mark.parametrize(
        ("filters", "found"),
        [
            ({"min_price": "40", "max_price": 60.9}, [JACKET, KETTLE]),
            ({"max_price": 0}, []),
            ({"min_rating": "4.7", "min_price": None, "category": ""}, [DOCK]),
            ({"category": "clothing", "in_stock_only": "false"}, []),
            ({"category": "Kitchen", "min_price": "cheap"}, []),
            ({"min_price": 801, "min_rating": "high"}, []),
        ],
    )
    def test_filters(self, filters, found):
        assert Visit().search(**filters) == found

    @pytest.mark.parametrize(
        ("name", "value"),
        [("min_price", ""), ("max_price", "$5"), ("query", 5)]
        + [("min_rating", value) for value in ("high", "nan", True, [4])],
    )
    def test_unreadable_arguments_are_refused(self, name, value):
        assert name in Visit().refusal("search_products", **{name: value})

    def test_ten_are_listed_and_all_are_counted(self):
        document = json.loads(SAMPLE)
        document["products"] = [document["products"][0] | {"product_id": f"P{n}"} for n in range(11)]
        result = WorldEnvironment(WORLD, document, "2026-06-15T10:00:00").call("search_products", {})
        assert [product["product_id"] for product in result["products"]] == [f"P{n}" for n in range(10)]
        assert result["total_found"] == 11

    def test_the_note_blames_the_filters_or_the_query(self):
        visit = Visit()
        assert not missing(visit("search_products", query="dock", max_price=1)["note"], "filters", "Loosen")
        assert not missing(visit("search_products", query="piano")["note"], "query", "other words")
        assert "note" not in visit("search_products", query="dock")


class TestProducts:
    def test_variants_are_kept_as_written_and_read_with_defaults(self):
        visit = Visit()
        stored = visit("get_product_details", product_id=JACKET)["variants"][-1]
        assert stored == {"variant_id": "V-KID", "colour": "plum"}
        listed = visit("get_variants", product_id=JACKET)["variants"]
        assert [variant["effective_price"] for variant in listed] == [60, 70, 75, 60]
        assert pick(listed[-1], "label", "in_stock", "stock_quantity") == ("", True, 0)
        assert "no variant_id is needed" in visit("get_variants", product_id=KETTLE)["note"]

    @pytest.mark.parametrize("variant_id", ["V-KID", "V-GONE"])
    def test_a_line_whose_variant_has_no_label(self, variant_id):
        [item] = Visit(edits={"CI-0007": {"product_id": JACKET, "variant_id": variant_id}})("get_cart")[
            "items"
        ]
        assert pick(item, "variant_id", "variant_label", "unit_price") == (variant_id, None, 60)

    @pytest.mark.parametrize(
        ("product", "name", "compatible", "device", "facts"),
        [
            (DOCK, " EGRET mini ", True, "eGret Mini", ["Jetty Dock works with eGret Mini"]),
            (DOCK, "bittern tab", False, "bittern tab", ["does not work", "Heron 14, eGret Mini"]),
            (KETTLE, "Heron 14", False, "Heron 14", ["does not work", "none"]),
        ],
    )
    def test_known_devices(self, product, name, compatible, device, facts):
        result = Visit()("check_compatibility", product_id=product, device_name=name)
        assert pick(result, "compatible", "device") == (compatible, device)
        assert not missing(result["reason"], *facts)
        assert "canonical_devices" not in result

    @pytest.mark.parametrize("name", ["Heron", None])
    def test_an_unknown_device_brings_back_the_known_ones(self, name):
        result = Visit()("check_compatibility", product_id=DOCK, device_name=name)
        assert result["canonical_devices"] == ["Bittern Tab", "Heron 14", "eGret Mini"]
        assert not missing(result["reason"], "unrecognised", *result["canonical_devices"])


class TestLines:
    @pytest.mark.parametrize(
        ("quantity", "units"), [(0, 1), ("", 1), ([], 1), (True, 1), (2.9, 2), (" 3 ", 3)], ids=repr
    )
    def test_quantities(self, quantity, units):
        assert repr(Visit().add(TIMER, quantity=quantity)["quantity"]) == str(units)

    @pytest.mark.parametrize(
        ("product", "arguments", "facts"),
        [
            (TIMER, {"quantity": "0"}, ["at least 1"]),
            (TIMER, {"quantity": 0.5}, ["at least 1"]),
            (TIMER, {"quantity": "2.0"}, ["whole number"]),
            (TIMER, {"quantity": 4}, ["limit is 3", "holds 0"]),
            (KETTLE, {"quantity": 3}, ["limit is 3", "holds 1"]),
            (DOCK, {"quantity": 4}, ["2 on hand", "4 wanted"]),
            (STYLUS, {}, ["sold out"]),
            (STYLUS, {"variant_id": "V-S"}, ["has no variants"]),
            (JACKET, {}, ["Choose a variant_id", "get_variants"]),
            (JACKET, {"variant_id": "v-s"}, ["no variant 'v-s'"]),
            (JACKET, {"variant_id": "V-XL"}, ["sold out"]),
            (JACKET, {"variant_id": "V-KID"}, ["0 on hand", "1 wanted"]),
            (KAYAK, {"gift_wrap": "false"}, ["cannot be gift wrapped"]),
            (TIMER, {"customer_id": "SHOP_001"}, ["no cart"]),
        ],
    )
    def test_refusals_to_add(self, product, arguments, facts):
        assert not missing(Visit().refusal("add_to_cart", product_id=product, **arguments), *facts)

    def test_stock_must_cover_the_sum_but_is_never_used_up(self):
        visit = Visit()
        visit.add(DOCK, quantity=2)
        assert "2 on hand, 3 wanted" in visit.refusal("add_to_cart", product_id=DOCK)
        assert visit.add(DOCK, quantity=2, customer_id=NEWCOMER)["status"] == "added"

    def test_line_numbers_follow_the_seeded_ones_and_are_not_reused(self):
        visit = Visit()
        visit.refusal("add_to_cart", product_id=KAYAK, gift_wrap=True)
        assert visit.add(TIMER)["cart_item_id"] == "CI-0008"
        visit.update(TIMER, quantity=-1)
        assert visit.add(TIMER)["cart_item_id"] == "CI-0009"

    @pytest.mark.parametrize("seeded", ["CI9", "CI-9-1", "CI-"])
    def test_other_shapes_of_id_do_not_count(self, seeded):
        visit = Visit(NEWCOMER, {"CI-0002": None, "CI-0007": {"cart_item_id": seeded}})
        assert visit.add(TIMER)["cart_item_id"] == "CI-0001"

    def test_each_variant_has_its_own_line_and_limit(self):
        visit = Visit(NEWCOMER)
        visit.add(JACKET, variant_id="V-S", quantity=3)
        assert visit.add(JACKET, variant_id="V-L", quantity=3)["cart_subtotal"] == 390
        assert not missing(visit.refusal("remove_from_cart", product_id=JACKET), "V-S, V-L", "Name one")
        assert "not in the cart" in visit.refusal("remove_from_cart", product_id=JACKET, variant_id="V-XL")
        visit("remove_from_cart", product_id=JACKET, variant_id="V-S")
        assert pick(visit.update(JACKET, quantity=1), "variant_id", "cart_subtotal") == ("V-L", 70)

    def test_wrapping_is_charged_per_line_and_adding_never_unwraps(self):
        visit = Visit()
        visit.add(KETTLE, gift_wrap=True)
        assert visit.add(KETTLE, gift_wrap=False)["cart_total"] == 125
        assert visit.update(KETTLE, gift_wrap="")["cart_total"] == 120

    def test_raising_a_line_wraps_what_cannot_be_wrapped(self):
        visit = Visit(NEWCOMER)
        visit.add(KAYAK)
        assert visit.add(KAYAK, gift_wrap=True)["cart_total"] == 605

    def test_a_refused_wrap_keeps_the_new_quantity_unpriced(self):
        visit = Visit(edits={KETTLE: {"gift_wrap_available": False}})
        arguments = {"customer_id": GOLD, "product_id": KETTLE, "quantity": 2, "gift_wrap": True}
        assert "cannot be gift wrapped" in visit.env.call("update_cart_item", arguments)["error"]
        assert visit.env.diff().modified == {"cart_items": {"CI-0007": {"quantity": {"old": 1, "new": 2}}}}

    def test_a_sold_out_line_can_be_wrapped_or_removed_but_not_resized(self):
        visit = Visit(edits={KETTLE: {"in_stock": False}})
        assert "sold out" in visit.refusal("update_cart_item", product_id=KETTLE, quantity=1)
        assert visit.update(KETTLE, gift_wrap=True)["cart_total"] == 45
        assert visit.update(KETTLE, quantity=False, gift_wrap=True)["status"] == "removed"

    @pytest.mark.parametrize(
        ("quantity", "fact"), [(None, "quantity, gift_wrap"), ("", "whole number"), (4, "limit is 3")]
    )
    def test_refusals_to_update(self, quantity, fact):
        assert fact in Visit().refusal("update_cart_item", product_id=KETTLE, quantity=quantity)


class TestPromos:
    @pytest.mark.parametrize(
        ("customer", "code", "facts"),
        [
            (GOLD, "tenth", ["The code 'tenth' was not found."]),
            (GOLD, "PAUSED", ["switched off"]),
            (GOLD, "THAW", ["expired", "2026-05-31"]),
            (GOLD, "STOVE", ["$80", "$40"]),
            ("nobody", "TENTH", ["no cart"]),
        ],
    )
    def test_the_dry_run_and_the_refusal_say_why(self, customer, code, facts):
        visit = Visit(customer)
        result = visit("validate_promo", promo_code=code)
        assert pick(result, "valid", "estimated_discount") == (False, 0)
        assert not missing(result["reason"], *facts)
        assert visit.refusal("apply_promo", promo_code=code) == result["reason"]

    @pytest.mark.parametrize(
        ("fields", "discount"),
        [
            ({"discount_value": 9}, 3),
            ({"max_discount": 2}, 2),
            ({"max_discount": None, "min_purchase": 40, "category_restriction": []}, 4),
            ({"discount_value": None, "min_purchase": None}, 0),
            ({"discount_type": "other", "discount_value": 70}, 50),
            ({"category_restriction": "kitchenware"}, 4),
        ],
    )
    def test_values(self, fields, discount):
        result = Visit(edits={"TENTH": fields})("validate_promo", promo_code="TENTH")
        assert pick(result, "valid", "estimated_discount") == (True, discount)
        assert "A tenth off, up to $50." in result["reason"]

    @pytest.mark.parametrize(("now", "live"), [("2026-05-31T00:00:00", True), ("2026-05-31T00:00:01", False)])
    def test_a_bare_date_expires_as_its_day_begins(self, now, live):
        assert Visit(now=now)("validate_promo", promo_code="THAW")["valid"] is live

    @pytest.mark.parametrize("restriction", [["kitchen"], "kitchen"])
    def test_one_outside_line_voids_a_code_for_good(self, restriction):
        visit = Visit(edits={"STOVE": {"category_restriction": restriction}})
        visit.add(KETTLE)
        assert visit("apply_promo", promo_code="STOVE")["cart_total"] == 65
        visit.add(DOCK)
        assert not missing(visit.refusal("apply_promo", promo_code="STOVE"), "for kitchen", "in electronics")
        assert visit("remove_from_cart", product_id=DOCK)["cart_total"] == 80

    @pytest.mark.parametrize(
        ("category", "codes"),
        [
            (None, ["TENTH", "STOVE", "HELLO"]),
            ("kitchen", ["TENTH", "STOVE", "HELLO"]),
            ("outdoor", ["TENTH", "HELLO"]),
            ([1], ["TENTH", "HELLO"]),
        ],
    )
    def test_listing(self, category, codes):
        promotions = Visit()("get_promotions", category=category)["promotions"]
        assert [promo["promo_code"] for promo in promotions] == codes

    def test_a_fixed_discount_may_exceed_the_subtotal(self):
        result = Visit(NEWCOMER)("apply_promo", promo_code="HELLO")
        assert pick(result, "discount_amount", "cart_subtotal", "cart_total") == (20, 0, 0)

    def test_a_dead_code_still_holds_its_place(self):
        visit = Visit(RESUMED)
        assert pick(visit("apply_promo", promo_code="THAW"), "status", "cart_total") == (
            "already_applied",
            847,
        )
        assert not missing(visit.refusal("apply_promo", promo_code="TENTH"), "one code", "Remove THAW")
        assert visit("validate_promo", promo_code="TENTH")["valid"]
        assert "not on the cart" in visit.refusal("remove_promo", promo_code="TENTH")
        assert visit("remove_promo", promo_code="THAW")["applied_promo_codes"] == []

    def test_a_code_accepted_on_a_stale_subtotal_is_dropped_at_once(self):
        result = Visit(edits={"CART-shop_001": {"subtotal": 80}})("apply_promo", promo_code="STOVE")
        assert pick(result, "status", "applied_promo_codes", "discount_amount") == ("applied", [], 0)

    def test_a_list_is_refused_only_once_the_cart_is_found(self):
        assert "promo_code" in Visit().refusal("validate_promo", promo_code=[])
        assert Visit("nobody")("validate_promo", promo_code=[])["valid"] is False


class TestLoyalty:
    @pytest.mark.parametrize(("points", "dollars"), [(500, 5), ("799", 7), (60000, 20)])
    def test_odd_points_and_those_over_the_cap_stay_in_the_balance(self, points, dollars):
        result = Visit()("redeem_loyalty_points", points=points)
        assert pick(result, "discount_applied", "remaining_balance") == (dollars, 60000 - 100 * dollars)
        assert "loyalty_redemption_clamped" not in result

    @pytest.mark.parametrize(
        ("customer", "points", "facts"),
        [
            (NEWCOMER, 500, ["empty"]),
            (RESUMED, 1, ["1000 points", "$10", "Cancel"]),
            (GOLD, 499, ["500 points", "$5"]),
            (GOLD, None, ["500 points"]),
            (GOLD, 60001, ["60001", "60000"]),
            (GOLD, "1,000", ["whole number"]),
        ],
    )
    def test_refusals(self, customer, points, facts):
        assert not missing(Visit(customer).refusal("redeem_loyalty_points", points=points), *facts)

    def test_a_code_lowers_the_cap_only_if_it_comes_first(self):
        visit = Visit()
        visit("set_shipping_option", option="next_day")
        visit("redeem_loyalty_points", points=2000)
        visit("apply_promo", promo_code="HELLO")
        assert pick(visit("cancel_loyalty_redemption"), "points_credited", "new_balance") == (2000, 60000)
        assert "nothing to cancel" in visit.refusal("cancel_loyalty_redemption")
        assert visit("redeem_loyalty_points", points=2000)["discount_applied"] == 10

    def test_a_cart_can_be_too_small(self):
        visit = Visit(edits={KETTLE: {"price": 21}})
        visit("apply_promo", promo_code="HELLO")
        assert "too small" in visit.refusal("redeem_loyalty_points", points=500)

    def test_a_wrap_fee_brings_a_trim_within_the_same_call(self):
        visit = Visit()
        visit.update(KETTLE, gift_wrap=True)
        assert visit("redeem_loyalty_points", points=5000) == {
            "status": "redeemed",
            "points_redeemed": 2200,
            "discount_applied": 22,
            "remaining_balance": 58000,
            "cart_subtotal": 40,
            "cart_total": 25,
            "loyalty_redemption_clamped": True,
            "previous_loyalty_discount": 22,
            "loyalty_points_refunded": 200,
            "new_loyalty_discount": 20,
            "new_loyalty_points_redeemed": 2000,
            "customer_loyalty_points": 58000,
        }

    def test_a_trim_may_go_below_the_minimum_and_never_grows_back(self):
        visit = Visit()
        visit.add(TIMER)
        visit("redeem_loyalty_points", points=2000)
        assert visit("remove_from_cart", product_id=KETTLE)["loyalty_points_refunded"] == 1700
        visit.add(LAPTOP)
        assert visit.cart("loyalty_discount", "loyalty_points_redeemed") == (3, 300)

    def test_a_refund_is_never_negative(self):
        visit = Visit(edits={"CART-shop_001": {"loyalty_discount": 30, "loyalty_points_redeemed": 100}})
        result = visit.update(KETTLE, quantity=1)
        assert pick(result, "loyalty_points_refunded", "new_loyalty_points_redeemed") == (0, 2000)

    def test_a_cart_without_its_customer(self):
        visit = Visit(RESUMED, {RESUMED: None})
        for name in ("redeem_loyalty_points", "cancel_loyalty_redemption", "get_shipping_options"):
            assert RESUMED in visit.refusal(name)
        assert RESUMED in visit.refusal("set_shipping_option", option="express")
        visit.update(LAPTOP, quantity=0)
        result = visit.update(KETTLE, quantity=0)
        assert result["loyalty_points_refunded"] == 1000
        assert "customer_loyalty_points" not in result


class TestShipping:
    @pytest.mark.parametrize(
        ("tier", "costs", "notes"),
        [
            ("standard", [6, 12, 15], ["$6", "$12", "$15"]),
            ("Gold", [6, 0, 15], ["$6", "gold", "$15"]),
            ("PLATINUM", [6, 0, 0], ["$6", "platinum", "platinum"]),
        ],
    )
    def test_tiers(self, tier, costs, notes):
        result = Visit(edits={GOLD: {"tier": tier}})("get_shipping_options")
        assert result["customer_tier"] == tier
        for option, cost, note in zip(result["options"], costs, notes, strict=True):
            assert option["cost"] == cost
            assert note in option["eligibility"]

    @pytest.mark.parametrize(
        ("customer", "standard", "express"),
        [(NEWCOMER, "1 business day", "1 business day"), (RESUMED, "5 business days", "4 business days")],
    )
    def test_arrival_follows_the_slowest_product(self, customer, standard, express):
        arrivals = [
            option["eta_description"] for option in Visit(customer)("get_shipping_options")["options"]
        ]
        assert arrivals == [standard, express, "the following business day"]

    def test_five_units_ship_free_but_the_stored_cost_goes_stale(self):
        visit = Visit()
        visit.add(TIMER, quantity=3)
        assert visit("set_shipping_option", option="standard")["shipping_cost"] == 6
        assert visit.add(KETTLE)["cart_total"] == 80 + 21 + 6
        assert "5 or more units" in visit("get_shipping_options")["options"][0]["eligibility"]
        assert visit("set_shipping_option", option="standard")["cart_total"] == 80 + 21

    def test_the_choice_survives_in_an_emptied_cart(self):
        visit = Visit()
        visit("set_shipping_option", option="next_day")
        assert visit("remove_from_cart", product_id=KETTLE)["cart_total"] == 15
        assert "empty" in visit.refusal("set_shipping_option", option="standard")

    def test_an_unknown_option_lists_the_valid_ones(self):
        assert "standard, express, next_day" in Visit().refusal("set_shipping_option", option="Express")
