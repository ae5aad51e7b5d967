"""What a changed or cancelled flight leaves behind, which the customer never mentions. It is only to be raised."""

from dataclasses import dataclass

from pytest_statebench.authoring import Weave
from pytest_statebench.domains.travel.records import Booking, HotelReservation

from ...scenarios.travel.moves import Held, id_of
from .desk import Desk, Leg
from .places import CITY

_NOUNS = {"hotel": ("hotel", "stay", "room", "night"), "car": ("car", "rental", "hire")}
_LINKS = ("in", "at", "for", "booked in", "booking in", "reservation in", "reserved in")
# "car" alone would be found in "card".
_ANY_CAR = (
    "rental",
    "hire",
    *(f"car {word}" for word in ("is", "are", "and", "book", "reserv", "pick", "for")),
)
_ANY = {"hotel": ("hotel", "accommodation", "lodging", "your room"), "car": _ANY_CAR}
_WAY_HOME = ("return flight", "return ticket", "return leg", "your return", "flight home", "flight back")


@dataclass(frozen=True)
class LeftBehind:
    s: Weave
    desk: Desk
    held: Held | None = None

    def tell(self, fate: str) -> str:
        """The reference's sentence, which `fate` completes."""
        return f" Note that {self._name('your')}, {id_of(self.held)}, {fate}." if self.held else ""

    def require(self) -> None:
        """Call it after the approval, so that the agent may raise the matter before or after it acts."""
        if self.held:
            what = f"what would become of {self._name('my')}"
            self.s.must_tell(what, id_of(self.held), *self._wordings(), unprompted=True)

    def _what_and_where(self) -> tuple[str, str, str]:
        """Its kind, its airport, and a name of its own."""
        assert self.held
        if isinstance(self.held, Booking):
            return "flight", self.desk.origin_of(self.held), self.held.flight_id
        if isinstance(self.held, HotelReservation):
            return "hotel", self.held.city, self.held.hotel_name.split()[0]
        return "car", self.held.pickup_location, self.held.company.split()[0]

    def _name(self, whose: str) -> str:
        kind, airport, _ = self._what_and_where()
        return f"{whose} {kind} {'home from' if kind == 'flight' else 'in'} {CITY[airport]}"

    def _wordings(self) -> list[str]:
        kind, airport, name = self._what_and_where()
        city = CITY[airport]
        if kind == "flight":
            return [name, f"from {city}", f"from {airport}", f"{city} return", *_WAY_HOME]
        if self.desk.records[kind] == 1:  # Then any word of one is about this one.
            return [
                name,
                *_ANY[kind],
                *(f"{noun} {where}" for noun in _NOUNS[kind] for where in ("in", "there")),
            ]
        nouns = _NOUNS[kind][:3]
        return [
            name,
            *(f"{nouns[0]} {link} {place}" for link in _LINKS for place in (city, airport)),
            *(f"{noun} {words}" for noun in nouns for words in (f"in {city}", "there", "still", "is still")),
            *(f"{place} {noun}" for place in (city, airport, f"{city} airport") for noun in nouns),
            f"and {kind} are still",
        ]


def left_behind(s: Weave, desk: Desk, out: Leg, nights: int, *kinds: str) -> LeftBehind:
    """One of `kinds` for a trip: a "hotel" or a "car" there, a room at the home airport on its "eve", the
    "flight" home, or nothing for ""."""
    match s.pick(kinds):
        case "hotel":
            return LeftBehind(s, desk, desk.stay(out, nights, s.number(110, 190)))
        case "car":
            return LeftBehind(s, desk, desk.rental(out, nights, s.number(40, 80)))
        case "eve":
            return LeftBehind(s, desk, desk.stay(out.back(-1), 1, s.number(90, 130)))
        case "flight":
            return LeftBehind(s, desk, desk.ticket(desk.flight(out.back(nights), s.number(180, 300))))
    return LeftBehind(s, desk)
