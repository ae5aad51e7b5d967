"""The three protocols: who plays the customer and the judges, and whose tools and scorer run."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from pytest_statebench.clients.config import is_configured
from pytest_statebench.data.domain import Domain, load_domain
from pytest_statebench.data.lock import Lock, check_lock
from pytest_statebench.domains.world import World
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.protocols.live import Live
from pytest_statebench.records.usage import Role


def default_protocol() -> str:
    return "live" if is_configured("EVAL") else "offline"


def open_protocol(
    name: str,
    domain: str | World[Any],
    data: Path | None = None,
    *,
    roles: Collection[Role] = ("simulator", "judge"),
    effort: str | None = None,
    lock_of: Callable[[Domain], Lock] = check_lock,
) -> EvalProtocol:
    """Load the domain and check its lock. No model is called."""
    tasks = load_domain(domain, data)
    if name == "official":
        from pytest_statebench.protocols.official import Official

        return Official.attach(tasks, roles, effort)
    if name == "offline":
        from pytest_statebench.protocols.offline import Offline

        return Offline(tasks, lock_of(tasks), roles, effort)
    return Live(tasks, lock_of(tasks), roles, effort)
