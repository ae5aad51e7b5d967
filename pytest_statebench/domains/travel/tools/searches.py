"""Searching for flights, rooms and cars. A blank filter is skipped, even one advertised as required."""

from collections.abc import Iterable

from pytest_statebench.domains.arguments import integer
from pytest_statebench.domains.database import Record
from pytest_statebench.domains.tools import Param, ToolError, tool
from pytest_statebench.domains.travel.records import CAR_CLASSES, ROOM_TYPES, Flight, TravelDatabase
from pytest_statebench.domains.travel.tools.common import optional
from pytest_statebench.records.transcript import Json

MAX_HITS = 10

# From the first hour, up to but not including the second.
TIME_RANGES = {
    "early_morning": (5, 8),
    "morning": (8, 12),
    "afternoon": (12, 17),
    "evening": (17, 21),
    "red_eye": (21, 5),
}
AIRPORTS = {
    "atlanta": "ATL",
    "boston": "BOS",
    "chicago": "ORD",
    "dallas": "DFW",
    "denver": "DEN",
    "london": "LHR",
    "los angeles": "LAX",
    "miami": "MIA",
    "new york": "JFK",
    "paris": "CDG",
    "san francisco": "SFO",
    "seattle": "SEA",
    "toronto": "YYZ",
}

_WINDOWS = ", ".join(f"{name} {start:02d}:00-{end:02d}:00" for name, (start, end) in TIME_RANGES.items())


@tool(
    "Find flights. In each hit, cabin_prices maps the cabins on sale to their fares.",
    Param("origin", "The IATA code of the airport to leave from.", required=True),
    Param("destination", "The IATA code of the airport to land at.", required=True),
    Param("date", "The day of departure, as YYYY-MM-DD.", required=True),
    Param("airline", "Only this airline, by its IATA code."),
    Param("max_stops", "At most this many stops; 0 means direct.", type="integer"),
    Param("max_price", "A limit in dollars on a flight's lowest fare; -1 lifts it.", type="integer"),
    Param("time_range", f"When the flight leaves: {_WINDOWS}.", choices=tuple(TIME_RANGES)),
)
def search_flights(db: TravelDatabase, args: Json) -> Json:
    # Quirk: a delayed flight drops out at its scheduled time, though it has not left.
    flights = [f for f in db.flights.values() if _is_wanted(f, args) and f.departure >= db.clock]
    hits = [flight.to_dict() for flight in sorted(flights, key=lambda flight: flight.departure_time)]
    for hit in hits:
        del hit["delay_minutes"]
    return _results("flights", hits)


def _is_wanted(flight: Flight, args: Json) -> bool:
    # Quirk: a wrongly typed filter is an error only when a flight gets that far, so the order matters.
    max_stops = integer(args.get("max_stops"))
    return (
        flight.status != "cancelled"
        and _text(args, "origin").upper() in ("", flight.origin)
        and _text(args, "destination").upper() in ("", flight.destination)
        and flight.departure_time.startswith(_text(args, "date"))
        and _text(args, "airline").upper() in ("", flight.airline_code)
        and (max_stops is None or flight.stops <= max_stops)
        and _is_affordable(min(flight.cabin_prices.values(), default=0), args.get("max_price"))
        and _is_in_time_range(flight.departure.hour, optional(args, "time_range"))
    )


def _is_in_time_range(hour: int, name: str) -> bool:
    if name not in TIME_RANGES:
        return True
    start, end = TIME_RANGES[name]
    return (hour - start) % 24 < (end - start) % 24


@tool(
    "Find hotel rooms that can be booked.",
    Param("city", "The city's name, or its airport code.", required=True),
    Param("check_in", "The day of arrival, as YYYY-MM-DD."),
    Param("check_out", "The day of leaving, as YYYY-MM-DD."),
    Param("room_type", "Only this kind of room.", choices=ROOM_TYPES),
    Param("max_price", "A limit in dollars per night; -1 lifts it.", type="integer"),
)
def search_hotels(db: TravelDatabase, args: Json) -> Json:
    rooms = _matching(db.hotel_inventory.values(), args, "city", "check_in", "check_out", "room_type")
    return _results("hotels", [r for r in rooms if _is_affordable(r["nightly_rate"], args.get("max_price"))])


@tool(
    "Find rental cars that can be booked.",
    Param("pickup_location", "The code of the airport where the car is collected.", required=True),
    Param("pickup_date", "The day it is collected, as YYYY-MM-DD."),
    Param("dropoff_date", "The day it is returned, as YYYY-MM-DD."),
    Param("car_class", "Only this class of car.", choices=CAR_CLASSES),
    Param("max_daily_rate", "A limit in dollars per day; -1 lifts it.", type="integer"),
)
def search_car_rentals(db: TravelDatabase, args: Json) -> Json:
    options = db.car_inventory.values()
    cars = _matching(options, args, "pickup_location", "pickup_date", "dropoff_date", "car_class")
    limit = args.get("max_daily_rate")
    return _results("car_rentals", [car for car in cars if _is_affordable(car["daily_rate"], limit)])


def _matching(options: Iterable[Record], args: Json, place: str, *exact: str) -> list[Json]:
    """The options at the place asked for, whose `exact` fields equal the arguments of the same names."""
    text = _text(args, place)
    airport = AIRPORTS.get(text.strip().lower(), text.upper())
    wanted = {name: args[name] for name in exact if args.get(name)}
    rows = (option.to_dict() for option in options)
    return [row for row in rows if airport in ("", row[place].upper()) and wanted.items() <= row.items()]


def _text(args: Json, name: str) -> str:
    value = args.get(name) or ""
    if not isinstance(value, str):
        raise ToolError(f"{name} must be a string.")
    return value


def _is_affordable(price: int, max_price: object) -> bool:
    limit = integer(max_price)
    return limit is None or limit < 0 or price <= limit


def _results(key: str, hits: list[Json]) -> Json:
    return {key: hits[:MAX_HITS]} if hits else {key: [], "message": "Nothing fits this search."}
