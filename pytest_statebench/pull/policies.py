"""What a user may give as a policy."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_statebench.agents.factory import CONTROLS
from pytest_statebench.agents.loop import resolved
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest, read_bytes
from pytest_statebench.identity.files import source_file
from pytest_statebench.importing import import_attribute


@dataclass(frozen=True)
class Policy:
    """The user's callable, or a control, or a spec that means nothing."""

    name: str
    act: Callable[..., Any] | None = None
    """`obs -> action`, sync or async, or a class of which each episode gets an instance. None for a control."""
    problem: str | None = None

    def start(self, actions: Iterable[Any], reference: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The `obs -> action` of one episode."""
        if self.act:
            act = self.act() if isinstance(self.act, type) else self.act
            return lambda obs: resolved(act(obs))
        first = next(iter(actions), "0")
        return reference if self.name == "reference" else lambda obs: first

    @property
    def digest(self) -> str | None:
        """Of the file that defines it, so that results of edited code are not pooled."""
        file = self.act and source_file(_unwrapped(self.act))
        return digest(read_bytes(file)) if file and file.suffix == ".py" and file.is_file() else None


def load_policy(spec: object) -> Policy:
    """From a callable, `reference`, `noop`, `module:attribute`, or `{"type": "reference"}` and the like."""
    if callable(spec):
        inner = _unwrapped(spec)
        name = getattr(inner, "__qualname__", type(inner).__qualname__)
        return _checked(f"{getattr(inner, '__module__', None)}:{name}", spec)
    if isinstance(spec, str) and ":" in spec:
        return _checked(spec, import_attribute(spec, "policy"))
    name = spec.get("type") if isinstance(spec, Mapping) else spec
    if name in CONTROLS:
        return Policy(name)
    problem = f"unknown pull policy {name!r:.80}; give reference, noop, a callable or module:attribute"
    return Policy("unknown", problem=problem)


def _checked(name: str, act: object) -> Policy:
    if not callable(act):
        raise BenchError(f"the policy {name} must be a callable, obs -> action, not {type(act).__name__}")
    if isinstance(act, type) and not any("__call__" in vars(base) for base in act.__mro__):
        raise BenchError(f"the policy {name} is a class, so it needs __call__(self, obs)")
    return Policy(name, act)


def _unwrapped(act: object) -> object:
    return act.func if isinstance(act, partial) else act
