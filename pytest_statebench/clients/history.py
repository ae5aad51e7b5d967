"""Remembers the conversation and the deployment behind each response id, until its episode ends."""

import threading
from collections import deque
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakValueDictionary

from pytest_statebench.clients.deployment import Deployment
from pytest_statebench.clients.meter import Meter, current_meter
from pytest_statebench.records.transcript import Json

KEPT_OUTSIDE_EPISODES = 4096
"""The latest responses to keep for threads that belong to no episode, such as an agent's own."""


@dataclass(frozen=True)
class Prompt:
    """All that a model should see for one response."""

    instructions: object
    tools: object
    items: list[Json]

    def continues(self, other: "Prompt") -> bool:
        count = len(other.items)
        return len(self.items) > count and Prompt(self.instructions, self.tools, self.items[:count]) == other

    def continues_turn(self, other: "Prompt") -> bool:
        """Then it cannot be shorter. A new turn can, as servers drop the reasoning of those before."""
        added = self.items[len(other.items) :]
        return self.continues(other) and all(item.get("role") != "user" for item in added)


@dataclass(frozen=True, eq=False)
class Link:
    issuer: Deployment
    prompt: Prompt
    output: list[Json]
    stored: bool
    """The server was asked to keep the response."""
    input_tokens: int
    grew: bool
    """That is more than for the response before."""
    portable: bool = False
    """It or one before it in the episode was replayed, so no server can be relied on to know its items."""


class History:
    def __init__(self) -> None:
        self._links: WeakValueDictionary[str, Link] = WeakValueDictionary()
        self._episodes: WeakKeyDictionary[Meter, list[Link]] = WeakKeyDictionary()
        self._outside: deque[Link] = deque(maxlen=KEPT_OUTSIDE_EPISODES)
        self._lock = threading.Lock()

    def add(self, response_id: str, link: Link) -> None:
        meter = current_meter()
        in_episode = meter is current_meter()  # Outside one, each call makes a new meter.
        with self._lock:
            self._links[response_id] = link
            (self._episodes.setdefault(meter, []) if in_episode else self._outside).append(link)

    def find(self, response_id: str) -> Link | None:
        return self._links.get(response_id)

    def latest(self) -> Link | None:
        """This episode's latest response."""
        links = self._episodes.get(current_meter())
        return links[-1] if links else None

    def last_used(self) -> Deployment | None:
        return link.issuer if (link := self.latest()) else None
