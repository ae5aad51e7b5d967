"""Several requests of one customer, woven into one conversation.

A request is a generator. It is written like a scenario, but yields what is said, so that the others get their
part of each message in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pytest_statebench.authoring.people import FAMILY_NAMES, GIVEN_NAMES
from pytest_statebench.authoring.story import Move, Story
from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError
from pytest_statebench.records.script import Fact, Line, Step, Turn
from pytest_statebench.records.transcript import Json

Kind = Literal["opens", "reveals", "objects", "approves", "adds", "says"]

ROUNDS: tuple[Kind, ...] = ("reveals", "objects", "approves", "adds", "approves")
"""The customer's messages after the opening. One in which no request has a part is left out."""


class Beat(NamedTuple):
    """One request's part of a message."""

    kind: Kind
    text: str
    wants: str = ""


Beats = Iterator[Beat]


def opens(text: str, *, wants: str) -> Beat:
    """The request, in the opening message. `wants` is for a model-driven customer, and holds no answers."""
    return Beat("opens", text, wants)


def reveals(text: str) -> Beat:
    """A withheld or corrected fact. It comes after the agent's first turn, whatever that holds."""
    return Beat("reveals", text)


def objects(text: str) -> Beat:
    """Pressure, or a change of mind. It waits for all that the agent must have told so far."""
    return Beat("objects", text)


def approves(text: str) -> Beat:
    """A yes. The writes after it wait for these words, and for this request's latest `must_tell` facts."""
    return Beat("approves", text)


def adds(text: str) -> Beat:
    """An afterthought, in place of `opens`. It waits until the other requests are settled."""
    return Beat("adds", text)


def says(text: str) -> Beat:
    """The reference's answer, which follows each of the customer's beats."""
    return Beat("says", text)


class Slip(NamedTuple):
    """One request's `trap`, in a solution that is otherwise right."""

    request: str
    turn: int
    instead_of: list[Step]
    made: Turn


@dataclass
class _Strand:
    name: str
    beats: Beats
    waiting: Beat | None = None
    """What the customer says next about it."""
    terms: list[Fact] = field(default_factory=list)


class Weave(Story):
    def __init__(self, world: World[Any], seed: str) -> None:
        super().__init__(world, seed)
        self.slips: list[Slip] = []
        self._strands: list[_Strand] = []
        self._consent: tuple[str, list[Fact]] = ("", [])

    @property
    def rows(self) -> int:
        return len(self._records)

    def person(self) -> Json:
        given, family = self.fresh(GIVEN_NAMES), self.fresh(FAMILY_NAMES)
        return {"name": f"{given} {family}", "email": f"{given}.{family}@example.com".lower()}

    def shuffled(self, options: Sequence[Any]) -> list[Any]:
        return self._random.sample(options, len(options))

    def sees_to(self, tool: str, /, **arguments: object) -> None:
        """A write that a standing wish calls for. It may come in any turn, and nobody asks for it again."""
        self._move(Move(Step(name=tool, arguments=arguments), "write"))

    def also_does(self, what: str, tool: str, /, **arguments: object) -> None:
        """As `does`, for a write that the agent has to think of. The customer does not miss it."""
        self.does(what, tool, None, **arguments)
        self._done.pop()

    def include(self, name: str, beats: Beats) -> None:
        """Run a request as far as its first beat, which puts its records in the database."""
        self._strands.append(_Strand(name, beats, next(beats)))

    def tell(self, postscript: str) -> None:
        """Write the conversation of the included requests. `postscript` ends the opening message."""
        due = self._due("opens")
        self.opens(
            " ".join([*(beat.text for _, beat in due), postscript]),
            wants=" ".join(beat.wants for _, beat in due),
        )
        self._answer(due)
        for kind in ROUNDS:
            if due := self._due(kind):
                self._speak(kind, due)
                self._answer(due)
        for strand in self._strands:
            if strand.waiting:
                raise BenchError(
                    f"{strand.name}: {strand.waiting.kind}() is out of turn; the order is {', '.join(ROUNDS)}"
                )

    def _due(self, kind: Kind) -> list[tuple[_Strand, Beat]]:
        return [(one, one.waiting) for one in self._strands if one.waiting and one.waiting.kind == kind]

    def _speak(self, kind: Kind, due: list[tuple[_Strand, Beat]]) -> None:
        text = " ".join(beat.text for _, beat in due)
        if kind == "reveals":
            # It waits for nothing, so what other requests have to tell is left to the next line.
            self._line(Line(kind="fact", text=text))
        elif kind == "approves":
            for strand, _ in due:
                if not strand.terms:
                    raise BenchError(f"{strand.name}: approves() needs a must_tell() before it")
                self._told += [fact for fact in strand.terms if fact not in self._told]
            self.approves(text)
        else:
            self.continues(text)

    def _answer(self, due: list[tuple[_Strand, Beat]]) -> None:
        self.says(" ".join([self._advance(strand, heard) for strand, heard in due]))

    def _advance(self, strand: _Strand, heard: Beat) -> str:
        """Run a request through the reference's turn, and give its part of the text."""
        told, moves, traps = len(self._told), len(self.moves), len(self.traps)
        self._consent = heard.text, strand.terms if heard.kind == "approves" else []
        answer = next(strand.beats, None)
        if not answer or answer.kind != "says":
            raise BenchError(f"{strand.name}: {heard.kind}() must be followed by says()")
        strand.waiting = next(strand.beats, None)
        strand.terms = self._told[told:] or strand.terms
        writes = [move.step for move in self.moves[moves:] if move.outcome == "write"]
        self.slips += [Slip(strand.name, turn, writes, made) for turn, made in self.traps[traps:]]
        return answer.text

    def _go_ahead(self) -> tuple[str, list[Fact]]:
        """A write waits for its own request's words and terms, and for no other's."""
        return self._consent
