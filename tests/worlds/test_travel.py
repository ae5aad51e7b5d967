"""The travel tools at the boundaries of their rules, and their quirks."""

import json
from copy import deepcopy
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError

from pytest_statebench.domains.environment import WorldEnvironment
from pytest_statebench.domains.travel import WORLD
from pytest_statebench.records.task import Task

NOW = "2026-06-15T10:00:00"
SAMPLE = json.loads((Path(__file__).parent / "samples" / "travel.json").read_text(encoding="utf-8"))
PREFERENCES = {
    "cabin_class": "economy",
    "seat_type": "aisle",
    "meal_preference": "standard",
    "add_wifi": False,
    "add_extra_legroom": False,
    "add_insurance": False,
}


def world(now=NOW, **edits):
    """The sample, with fields of each named table's first row replaced. BK-1 is $400 economy on ZA10."""
    document = deepcopy(SAMPLE)
    for table, fields in edits.items():
        document[table][0].update(fields)
    return WorldEnvironment(WORLD, document, now)


def at(**offset):
    return (datetime.fromisoformat(NOW) + timedelta(**offset)).isoformat()


def update(env, **arguments):
    return env.call("update_booking", {"booking_id": "BK-1", **arguments})


def move(env, flight_id="ZB11", **arguments):
    return update(env, flight_id=flight_id, **PREFERENCES | arguments)


def create(env, **arguments):
    usual = {"flight_id": "ZA10", "user_id": "ines", "payment_method": "credit_card", **PREFERENCES}
    return env.call("create_booking", usual | arguments)


def cancel(env, booking_id="BK-1", **arguments):
    return env.call("cancel_booking", {"booking_id": booking_id, **arguments})


def stored(env, *fields, booking_id="BK-1"):
    return [env.snapshot()["bookings"][booking_id][field] for field in fields]


def balance(env):
    return env.snapshot()["users"]["ines"]["loyalty_points"]


def flight_ids(env, **arguments):
    return [hit["flight_id"] for hit in env.call("search_flights", arguments)["flights"]]


ABROAD = {"route_type": "international"}
SEVERE = {"status": "delayed", "delay_minutes": 240}
BASIC = {"cabin_class": "basic_economy"}


class TestCancellingAFlight:
    @pytest.mark.parametrize(
        ("booking", "flight", "fee"),
        [
            ({"price_paid": 406}, {}, 60),
            ({"price_paid": 30}, {}, 50),
            ({}, ABROAD, 80),
            ({"price_paid": 300}, ABROAD, 75),
            ({}, {"route_type": "regional"}, 60),
            ({"flight_id": "gone"}, ABROAD, 60),
            ({"cabin_class": "business", "price_paid": 919}, {}, 45),
            ({"cabin_class": "business"}, ABROAD, 32),
            ({"cabin_class": "first"}, {}, 0),
            (BASIC | {"add_insurance": True}, {}, 0),
            (BASIC, SEVERE, 0),
            (BASIC | {"booked_at": ""}, {"status": "cancelled"}, 0),
            ({}, SEVERE | {"delay_minutes": 239}, 60),
            ({}, {"delay_minutes": 500}, 60),
            ({"booked_at": at(hours=-24, seconds=1)}, {}, 0),
            ({"booked_at": at(hours=-24)}, {}, 60),
            ({"booked_at": at(hours=-48, seconds=1)}, ABROAD, 0),
            ({"booked_at": at(hours=-48)}, ABROAD, 80),
            ({"booked_at": at(days=9)}, {}, 0),
        ],
    )
    def test_fee_and_refund(self, booking, flight, fee):
        env = world(bookings=booking, flights=flight)
        assert cancel(env)["cancellation_fee"] == fee
        assert env.diff().is_empty()
        cancel(env, confirm=True)
        refund = booking.get("price_paid", 400) - fee
        assert stored(env, "status", "cancellation_fee", "refund_amount") == ["cancelled", fee, refund]

    @pytest.mark.parametrize("cabin", ["basic_economy", "premium", None])
    def test_other_cabins_are_rejected_without_an_error(self, cabin):
        env = world(bookings={"cabin_class": cabin})
        assert cancel(env, confirm=True).keys() == move(env).keys() == {"status", "reason"}
        assert env.diff().is_empty()

    def test_an_unknown_booking_time_is_an_error(self):
        env = world(bookings={"booked_at": "", "add_insurance": True, "change_fee": 75})
        assert "error" in cancel(env, confirm=True)
        assert "error" in move(env)
        assert "error" in update(env, change_reason="weather", seat_type="window")
        assert env.diff().is_empty()

    def test_points_come_back_though_the_preview_shows_a_debt(self):
        env = world()
        assert cancel(env, "BK-6")["refund_amount"] == -50
        assert cancel(env, "BK-6", confirm="YES")["refund_amount"] == 0
        assert stored(env, "cancellation_fee", booking_id="BK-6") == [50]
        assert "error" in cancel(env, "BK-6", confirm=True)
        assert balance(env) == 134_000

    @pytest.mark.parametrize(
        ("booking", "refund"),
        [({"payment_method": "points_plus_cash"}, 340), ({"payment_method": "points", "user_id": "gone"}, 0)],
    )
    def test_points_that_do_not_come_back(self, booking, refund):
        env = world(bookings=booking | {"points_used": 5000})
        assert cancel(env, confirm=True)["refund_amount"] == refund
        assert balance(env) == 90_000


class TestMoving:
    @pytest.mark.parametrize(
        ("reason", "fees"),
        [
            ("medical", [37, 75, 50, 100]),
            ("bereavement", [18, 37, 25, 50]),
            ("personal", [75, 150, 100, 200]),
            (["weather"], [75, 150, 100, 200]),
            *((reason, [0] * 4) for reason in ["weather", "military", "jury_duty", "schedule_change"]),
        ],
    )
    def test_fee_by_route_notice_and_reason(self, reason, fees):
        flights = [
            {"route_type": route, "departure_time": departure}
            for route in ["domestic", "international"]
            for departure in [at(days=8), at(days=8, seconds=-1)]
        ]
        assert [move(world(flights=f), change_reason=reason)["change_fee"] for f in flights] == fees

    @pytest.mark.parametrize(
        ("booking", "flight", "fee"),
        [
            ({"add_insurance": True}, {}, 75),
            ({"cabin_class": "business"}, {}, 0),
            ({"flight_id": "gone"}, {}, 75),
            (BASIC | {"booked_at": at(hours=-47)}, ABROAD, 0),
            ({}, {"departure_time": at(days=-30)}, 150),
            ({}, {"status": "cancelled"}, 75),
            ({}, SEVERE, 0),
        ],
    )
    def test_fee_in_special_cases(self, booking, flight, fee):
        assert move(world(bookings=booking, flights=flight))["change_fee"] == fee

    def test_an_exempt_reason_frees_basic_economy_but_a_severe_delay_does_not(self):
        env = world(bookings=BASIC, flights=SEVERE)
        assert move(env)["status"] == "rejected"
        assert move(env, change_reason="weather")["status"] == "updated"

    @pytest.mark.parametrize("confirm", [False, None, " true"])
    def test_a_preview_changes_nothing(self, confirm):
        env = world(bookings={"paid_checked_bags": 1, "price_paid": 435})
        assert move(env, confirm=confirm, paid_checked_bags=3, delay_compensation="full") == {
            "status": "preview",
            "booking_id": "BK-1",
            "flight_id": "ZB11",
            "change_fee": 75,
            "fare_difference": -80,
            "price_paid": 430,
        }
        assert env.diff().is_empty()

    @pytest.mark.parametrize("flight_id", ["nowhere", "ZA32", 7])
    def test_the_new_flight_must_be_flying(self, flight_id):
        env = world()
        assert "error" in move(env, flight_id)
        assert env.diff().is_empty()

    def test_a_second_move_is_priced_from_the_original_flight(self):
        env = world()
        move(env, "ZC20")
        move(env, "ZA12")
        move(env)
        assert stored(env, "change_fee", "fare_difference", "price_paid") == [75, -80, 395]

    def test_after_an_unknown_flight_the_next_one_sets_the_departure_but_not_the_route(self):
        env = world(bookings={"flight_id": "gone"}, flights=ABROAD | {"departure_time": at(days=1)})
        assert [move(env, flight)["change_fee"] for flight in ["ZA10", "ZB11", "ZC20"]] == [75, 150, 150]

    @pytest.mark.parametrize(
        ("attempt", "base_fare"),
        [
            ({"flight_id": "ZB11"}, 400),
            ({"flight_id": ["ZB11"]}, 400),
            (PREFERENCES | {"flight_id": "nowhere", "cabin_class": ["first"]}, 400),
            (PREFERENCES | {"flight_id": "ZB11", "confirm": False}, 400),
            (PREFERENCES | {"flight_id": ["ZB11"]}, 900),
            (PREFERENCES | {"flight_id": "ZB11", "cabin_class": ["first"]}, 900),
        ],
    )
    def test_a_failed_attempt_fixes_the_base_fare_unless_a_wrong_type_stopped_it(self, attempt, base_fare):
        env = world()
        update(env, **attempt)
        update(env, cabin_class="business")
        assert move(env)["fare_difference"] == 320 - base_fare

    def test_a_blank_cabin_falls_back_to_economy(self):
        env = world(bookings={"cabin_class": None})
        result = move(env, cabin_class="", change_reason="weather", add_wifi="1", paid_checked_bags=0)
        assert result["changes_applied"] == ["flight_id", "cabin_class", "add_wifi", "change_reason"]
        assert stored(env, "cabin_class") == ["economy"]

    def test_wrong_compensation_is_an_error_yet_the_move_stands(self):
        env = world(flights=SEVERE, bookings={"status": "changed"})
        assert "error" in move(env, delay_compensation="full")
        assert stored(env, "flight_id", "delay_compensation", "status") == ["ZB11", None, "changed"]


class TestStayingOnTheFlight:
    def test_a_reason_reprices_a_move_even_in_a_dry_run_and_forgets_the_waiver(self):
        env = world(flights=SEVERE)
        move(env)
        result = update(env, change_reason="medical", confirm=False)
        assert (result["change_fee"], result["price_paid"], result["changes_applied"]) == (37, 357, [])

    @pytest.mark.parametrize(
        ("booking", "cabin", "fee"),
        [({}, "first", 37), ({}, ["first"], 75), (BASIC, None, 0), ({"flight_id": "gone"}, None, 75)],
    )
    def test_when_repricing_sticks(self, booking, cabin, fee):
        env = world(bookings=booking | {"change_fee": 75, "price_paid": 475})
        update(env, change_reason="medical", cabin_class=cabin)
        assert stored(env, "change_fee", "price_paid") == [fee, 400 + fee]

    @pytest.mark.parametrize(
        ("booking", "cabin", "status"),
        [
            ({"cabin_class": None}, "business", "updated"),
            ({"cabin_class": None}, "economy", "rejected"),
            ({"cabin_class": "business"}, "first", "updated"),
            ({"cabin_class": "business"}, "economy", "rejected"),
            (BASIC, "economy", "rejected"),
            ({}, "first", "rejected"),
            ({}, "premium", None),
            ({"flight_id": "gone"}, "business", None),
        ],
    )
    def test_upgrade_paths(self, booking, cabin, status):
        assert update(world(bookings=booking), cabin_class=cabin).get("status") == status

    def test_an_upgrade_swallows_bag_charges(self):
        env = world()
        update(env, paid_checked_bags=2)
        assert update(env, cabin_class="business", confirm=False)["fare_difference"] == 430
        assert "fare_difference" not in update(env, cabin_class="business")
        assert stored(env, "price_paid", "fare_difference", "paid_checked_bags") == [900, 430, 2]

    def test_simple_edits_are_stored_unchecked_even_in_a_dry_run(self):
        env = world()
        update(env, seat_type=["wing"], add_wifi=None, add_insurance=[0], confirm=False)
        assert stored(env, "seat_type", "add_wifi", "add_insurance") == [["wing"], None, True]

    @pytest.mark.parametrize(
        ("bags", "price"), [(3, 435), (0, 330), (True, 365), (-1, 400), ("3", 400), (3.0, 400)]
    )
    def test_bags_are_a_total_and_a_strict_integer(self, bags, price):
        assert update(world(bookings={"paid_checked_bags": 2}), paid_checked_bags=bags)["price_paid"] == price

    @pytest.mark.parametrize(
        ("minutes", "tier"), [(119, "none"), (120, "meal_voucher"), (239, "meal_voucher"), (240, "full")]
    )
    def test_only_the_right_compensation_is_recorded(self, minutes, tier):
        env = world(flights={"status": "delayed", "delay_minutes": minutes})
        for wrong in {"none", "meal_voucher", "full", None} - {tier}:
            assert tier not in update(env, delay_compensation=wrong)["error"]
        assert update(env, delay_compensation=tier)["price_paid"] == 400
        assert stored(env, "delay_compensation") == [None if tier == "none" else tier]


class TestBookingAFlight:
    @pytest.mark.parametrize(
        ("route", "fare", "held", "points", "cash"),
        [
            ("international", 800, 90_000, 53_300, 0),
            ("international", 700, 90_000, 46_700, 0),
            ("domestic", 240, 15_000, 15_000, 90),
            ("domestic", 240, 1000, 1000, 230),
            ("domestic", 240, 1150, 1200, 228),
            ("domestic", 240, 1250, 1200, 228),
            ("domestic", 240, 3251, 3200, 208),
        ],
    )
    def test_only_the_largest_redemption_is_taken(self, route, fare, held, points, cash):
        flight = {"route_type": route, "cabin_prices": {"economy": fare}}
        env = world(flights=flight, users={"loyalty_points": held})
        split = {"payment_method": "points_plus_cash", "points_used": f" {points}", "cash_amount": cash + 0.9}
        assert str(points) not in create(env, **split | {"points_used": points - 100})["error"]
        assert str(cash) not in create(env, **split | {"cash_amount": cash + 1})["error"]
        result = create(env, **split)
        assert (result["price"], result["points_used"], result["cash_charged"]) == (fare, points, cash)
        assert balance(env) == held - points

    @pytest.mark.parametrize(
        ("held", "arguments"),
        [
            (999, {"payment_method": "points_plus_cash", "points_used": 1000, "cash_amount": 390}),
            (1000, {"payment_method": "points", "points_used": 1000}),
            (90_000, {"payment_method": "points_plus_cash", "points_used": 40_000}),
            (90_000, {"payment_method": "points", "points_used": "40000.0"}),
            (90_000, {"payment_method": "points", "points_used": 40_000, "user_id": "nobody"}),
            (0, {"flight_id": "ZA32"}),
            (0, {"seat_type": "wing"}),
            (0, {"payment_method": "cheque"}),
            (0, {"user_id": []}),
        ],
    )
    def test_errors_change_nothing(self, held, arguments):
        env = world(users={"loyalty_points": held})
        assert "error" in create(env, **arguments)
        assert env.diff().is_empty()

    def test_errors_name_the_cabins_on_sale_and_the_missing_preference(self):
        assert "economy, business" in create(world(), flight_id="ZB11", cabin_class="first")["error"]
        lacking = {name: value for name, value in PREFERENCES.items() if name != "add_wifi"}
        assert "add_wifi" in update(world(), flight_id="ZB11", **lacking)["error"]

    def test_a_card_needs_no_user(self):
        env = world()
        env.call("create_booking", {"flight_id": "ZA10", "payment_method": "credit_card", **PREFERENCES})
        create(env, user_id=7)
        assert [row["user_id"] for row in env.diff().created["bookings"].values()] == ["unknown", 7]

    @pytest.mark.parametrize(
        ("bags", "count", "price"), [(2, 2, 250), (True, True, 215), (-2, -2, 180), ("2", 0, 180)]
    )
    def test_a_bag_costs_35_even_in_basic_economy(self, bags, count, price):
        env = world()
        create(env, paid_checked_bags=bags, **BASIC)
        fields = stored(env, "paid_checked_bags", "price_paid", "cash_amount", booking_id="BK-0008")
        assert json.dumps(fields) == json.dumps([count, price, 180])

    @pytest.mark.parametrize(("taken", "new"), [("BK-12700-a", "BK-12701"), ("BK-PR99", "BK-0008")])
    def test_new_ids(self, taken, new):
        assert create(world(bookings={"booking_id": taken}))["booking_id"] == new


class TestHotelsAndCars:
    @pytest.mark.parametrize(
        ("room_type", "now", "fee"),
        [
            ("standard", "2026-06-23T15:00:00", 0),
            ("standard", "2026-06-23T15:00:01", 62),
            ("standard", "2026-06-24T15:00:00", 62),
            ("standard", "2026-06-24T15:00:01", 125),
            ("loft", "2026-07-01T00:00:00", 125),
            ("suite", NOW, 375),
        ],
    )
    def test_room_fee(self, room_type, now, fee):
        env = world(now, hotels={"room_type": room_type})
        result = env.call("cancel_hotel_reservation", {"reservation_id": "HR-1"})
        assert (result["cancellation_fee"], result["refund_amount"]) == (fee, 375 - fee)
        assert env.diff().is_empty()

    @pytest.mark.parametrize(
        ("car_class", "now", "fee"),
        [
            ("midsize", "2026-06-24T10:00:00", 0),
            ("midsize", "2026-06-24T10:00:01", 45),
            ("suv", NOW, 50),
            ("luxury", "2026-07-01T00:00:00", 95),
        ],
    )
    def test_car_fee(self, car_class, now, fee):
        env = world(now, car_rentals={"car_class": car_class, "total_price": 45})
        env.call("cancel_car_rental", {"rental_id": "CR-1", "confirm": True})
        rental = env.call("get_car_rental", {"rental_id": "CR-1"})
        assert (rental["cancellation_fee"], rental["refund_amount"]) == (fee, 45 - fee)

    def test_an_option_can_be_booked_repeatedly(self):
        env = world()
        for _ in range(2):
            env.call("book_hotel", {"hotel_id": "H-2", "user_id": "tomas"})
        env.call("book_car_rental", {"car_id": "C-2", "user_id": "tomas"})
        assert env.call("get_user_reservations", {"user_id": "tomas"}) == {
            "user_id": "tomas",
            "booking_ids": ["BK-3", "BK-4", "BK-7"],
            "hotel_ids": ["HR-0002", "HR-0003"],
            "car_rental_ids": ["CR-0002"],
        }
        room = env.call("get_hotel_reservation", {"reservation_id": "HR-0003"})
        assert room.items() >= (SAMPLE["hotel_inventory"][1] | {"booked_at": NOW}).items()


class TestReading:
    @pytest.mark.parametrize(
        ("arguments", "found"),
        [
            ({"origin": "bos", "destination": "den", "date": "2026-06-2"}, ["ZB11", "ZA10"]),
            ({"origin": "Boston"}, []),
            ({"airline": "zc", "origin": 0, "max_price": -1, "max_stops": "few", "time_range": 3}, ["ZC20"]),
            ({"max_price": 180}, ["ZA30", "ZA31", "ZA10"]),
            ({"max_price": 0}, []),
            ({"max_stops": -1}, []),
            ({"date": "2026-06-25", "max_stops": 0}, ["ZA10"]),
        ],
    )
    def test_flight_filters(self, arguments, found):
        assert flight_ids(world(), **arguments) == found

    def test_time_ranges_and_the_cap_of_ten(self):
        flights = [
            SAMPLE["flights"][0] | {"flight_id": str(hour), "departure_time": f"2026-06-20T{hour:02d}:59:00"}
            for hour in reversed(range(24))
        ]
        env = WorldEnvironment(WORLD, SAMPLE | {"flights": flights}, NOW)
        for name, hours in [
            ("early_morning", range(5, 8)),
            ("morning", range(8, 12)),
            ("afternoon", range(12, 17)),
            ("evening", range(17, 21)),
            ("red_eye", [0, 1, 2, 3, 4, 21, 22, 23]),
            ("whenever", range(10)),
        ]:
            assert flight_ids(env, time_range=name) == [str(hour) for hour in hours]

    def test_a_delayed_flight_drops_out_after_its_scheduled_time(self):
        assert flight_ids(world("2026-06-15T14:00:00"), date="2026-06-15") == ["ZA31"]

    def test_a_flight_without_fares_meets_any_limit(self):
        assert flight_ids(world(flights={"cabin_prices": {}}), max_price=0) == ["ZA10"]

    @pytest.mark.parametrize("wrong", [{"destination": 1}, {"date": 2026}, {"time_range": ["morning"]}])
    def test_a_wrong_type_is_an_error_only_if_a_flight_reaches_it(self, wrong):
        assert "error" in world("2027-01-01T00:00:00").call("search_flights", wrong)
        assert world().call("search_flights", {"origin": "XXX", **wrong}).keys() == {"flights", "message"}

    @pytest.mark.parametrize(
        ("arguments", "found"),
        [
            ({"city": " LONDON "}, ["H-2"]),
            ({"city": "Den", "max_price": 125}, ["H-1"]),
            ({"city": "DEN "}, []),
            ({"max_price": 124}, []),
            ({"room_type": "suite", "check_in": []}, ["H-2"]),
            ({"check_in": ["2026-06-25"]}, []),
        ],
    )
    def test_hotel_filters(self, arguments, found):
        hits = world(hotel_inventory={"city": "den"}).call("search_hotels", arguments)["hotels"]
        assert [hit["hotel_id"] for hit in hits] == found

    def test_an_unadvertised_car_class_is_found(self):
        env = world(car_inventory={"car_class": "compact"})
        hits = env.call("search_car_rentals", {"pickup_location": "Denver", "car_class": "compact"})
        assert [hit["car_id"] for hit in hits["car_rentals"]] == ["C-1"]

    def test_only_a_delayed_flight_has_an_estimate(self):
        env = world(flights={"delay_minutes": 30})
        assert "delay_minutes" not in env.call("get_flight_status", {"flight_id": "ZA10"})
        assert env.call("get_flight_status", {"flight_id": "ZA30"})["estimated_departure"] == at(minutes=330)

    def test_a_booking_on_an_unknown_flight_has_no_route(self):
        env = world(bookings={"flight_id": "gone"})
        assert env.call("get_booking", {"booking_id": "BK-1"}) == env.snapshot()["bookings"]["BK-1"]

    def test_budget_and_preferences_are_hidden_from_the_agent(self):
        details = world().call("get_user_details", {"user_id": "ines"})
        assert details.keys() == {"user_id", "name", "email", "loyalty_tier", "loyalty_points"}


class TestTheDatabase:
    def test_the_snapshot_has_every_table_but_flights(self):
        document = {"flights": [], "bookings": [], "users": []}
        assert WorldEnvironment(WORLD, document, NOW).snapshot().keys() == SAMPLE.keys() - {"flights"}

    @pytest.mark.parametrize(
        ("table", "field", "value"),
        [
            ("flights", "departure_time", f"{NOW}Z"),
            ("bookings", "booked_at", "yesterday"),
            ("hotel_inventory", "check_in", "25/06/2026"),
            ("car_rentals", "pickup_date", ""),
        ],
    )
    def test_an_unusable_time_is_refused_on_load(self, table, field, value):
        with pytest.raises(ValidationError, match=field):
            world(**{table: {field: value}})


class TestTheCustomer:
    def test_profile(self):
        database = WORLD.database.load(SAMPLE, NOW)
        name, user_id, tier, points, budget, *wishes = WORLD.customer_profile(database, "ines").values()
        assert (name, user_id, tier, points) == ("Inés Valcourt", "ines", "gold", 90_000)
        assert budget.startswith("$2500, a ceiling")
        assert wishes == ["vegan", "window", "yes", "no", "no"]

    def test_missing_preferences(self):
        database = WORLD.database.load(SAMPLE, NOW)
        assert WORLD.customer_profile(database, "tomas")["Seat"] == "aisle"
        database.users["tomas"].preferences = {"seat_type": ""}
        profile = WORLD.customer_profile(database, "tomas")
        assert profile["Seat"] == profile["Meal"] == "no preference"

    def test_known_info_does_not_repeat_the_profile(self):
        repeats = ["Your user ID is ines.", "name: Inés Valcourt"]
        news = ["Your name is Inés Valcourt, but the ticket misspells it.", "Your booking is BK-1."]
        task = Task(
            task_id="1-sample",
            user_id="ines",
            opening_message="Hello",
            task_summary="A greeting",
            task_env_path="travel.json",
            user_simulator={"user_sim_context": "You say hello.", "known_info": repeats + news},
        )
        assert WORLD.known_info(WORLD.database.load(SAMPLE, NOW), task) == news
