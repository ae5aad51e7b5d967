"""Everything that makes a domain what it is, apart from its tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

from pytest_statebench.domains.tools import DB, Tool, tool
from pytest_statebench.records.task import Task


def _all_known_info(database: object, task: Task) -> list[str]:
    return task.user_simulator.known_info


@dataclass(frozen=True, kw_only=True)
class World(Generic[DB]):
    name: str
    database: type[DB]
    tools: Sequence[Tool[DB]]
    """In the order they are offered to the agent. A typed function with a docstring is made into one."""
    agent_prompt: str
    """The agent's system prompt, with `{now}` and `{user_id}` to fill in."""
    customer_role: str
    """Who the simulated customer is, such as "a traveller writing to a travel company's agent"."""
    customer_profile: Callable[[DB, str], Mapping[str, object]]
    """From the starting database and a user id: what that customer knows of themselves, by label.

    It raises KeyError when there is no such customer.
    """
    known_info: Callable[[DB, Task], list[str]] = _all_known_info
    """Which of the task's `known_info` the simulated customer is shown."""
    policies: Mapping[str, object] = field(default_factory=dict)
    """The policy texts by topic, as JSON values, so that the lock covers them."""
    data: Path | None = None
    """The data folder to use when the user names none."""
    checks: Sequence[Callable[[Any], object]] = ()
    """Functions of a `PlayResult`, which every episode in this world has to pass."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "tools", [one if isinstance(one, Tool) else tool(one) for one in self.tools])

    @property
    def definitions(self) -> list[object]:
        """The classes and functions that decide what happens in it."""
        return [self.database, *(tool.handler for tool in self.tools), self.customer_profile, self.known_info]
