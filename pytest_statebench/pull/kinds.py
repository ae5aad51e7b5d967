"""Finding an environment by its kind."""

from collections.abc import Callable
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from pytest_statebench.errors import BenchError
from pytest_statebench.importing import import_attribute
from pytest_statebench.pull.envs.base import Env
from pytest_statebench.settings import Settings

ENTRY_POINT_GROUP = "pytest_statebench.envs"
CONVERSATION = "statebench"

_BUILT_IN = {
    "reach_target": "games:ReachTarget",
    "guess_number": "games:GuessNumber",
    CONVERSATION: "statebench:ConversationEnv",
    "http": "http:HttpEnv",
    "openenv": "openenv:OpenEnv",
    "gymnasium": "gymnasium:GymnasiumEnv",
}
_registered: dict[str, Any] = {}


class UnknownKind(BenchError):
    pass


def register_env(kind: str, env: Callable[[], Env] | Env) -> None:
    """Make `kind` usable in suites. A class or function is called for each episode; an instance is shared."""
    if kind in _BUILT_IN:
        raise BenchError(f"the env kind {kind!r} is built in; give yours another name")
    if not callable(env) and not hasattr(env, "step"):
        raise BenchError(f"the env kind {kind!r} needs a class with reset and step, not {type(env).__name__}")
    _registered[kind] = env


def make_env(kind: str, **options: Any) -> Any:
    """An environment, for a loop of your own. `statebench` takes `protocol`, `data`, `timeout` and `reward`."""
    if kind == CONVERSATION:
        from pytest_statebench.pull.conversations import open_domains
        from pytest_statebench.pull.envs.statebench import ConversationEnv

        reward = options.pop("reward", "pass")
        return ConversationEnv(open_domains(Settings.parse(options, prefix="")), reward)
    if options:
        raise BenchError(f"the env kind {kind!r} takes no options; pass its spec to reset")
    return build(find_env(kind))


def find_env(kind: str) -> Any:
    """What was registered as `kind`, for `build`."""
    if kind in _registered:
        return _registered[kind]
    if kind in _BUILT_IN:
        return resolve_name(f"pytest_statebench.pull.envs.{_BUILT_IN[kind]}")
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if kind in installed.names:
        return import_attribute(installed[kind].value, "env kind")
    known = sorted({*_BUILT_IN, *_registered, *installed.names})
    raise UnknownKind(f"unknown env kind {kind!r}; the known ones are {', '.join(known)}")


def build(found: Any) -> Any:
    return found() if isinstance(found, type) or not hasattr(found, "step") else found
