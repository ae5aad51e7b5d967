"""Which artifact a run's agent gets, if any."""

import inspect
import shlex
from pathlib import Path

from pytest_statebench.data.domain import Domain
from pytest_statebench.data.learnings import (
    Manifest,
    Shelf,
    artifact_digest,
    data_digest,
    in_train,
    manifests_of,
)
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_model
from pytest_statebench.records.learned import Learned
from pytest_statebench.settings import Settings

PARAMETER = "learnings_path"
"""An agent asks for the artifact by naming this in its constructor."""
MEMORY = "memory_dir"
"""And by naming this, for a folder in which to learn as it goes."""


class Learnings:
    """An artifact, and its digest when the run began."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._stamps, self._changed = self._stamp(), False
        self.digest = artifact_digest(path)
        self._manifests = manifests_of(path, self.digest)
        self._exact = [one for one in self._manifests if one.learnings_digest == self.digest]

    @property
    def learned(self) -> Learned | None:
        for manifest in self._exact:
            if manifest.cost:
                return Learned(trajectories=manifest.trajectory_count, cost=manifest.cost)
        return None

    def saw(self, domain: Domain, task_id: str) -> bool:
        """An artifact that `statebench learn` did not write as it is counts as having seen all of train too."""
        if not self._exact and in_train(domain, task_id):
            return True
        return any(manifest.saw(domain, task_id) for manifest in self._manifests)

    def changed(self) -> bool:
        """Whether it has been seen with other content. It is read again only when a file's time or size moved."""
        try:
            if not self._changed and (stamps := self._stamp()) != self._stamps:
                self._changed |= artifact_digest(self.path) != self.digest
                self._stamps = stamps
        except (BenchError, OSError):
            self._changed = True
        return self._changed

    def _stamp(self) -> dict[Path, tuple[int, int]]:
        files = (file for file in (self.path, *self.path.rglob("*")) if file.is_file())
        return {file: ((stat := file.stat()).st_ctime_ns, stat.st_size) for file in files}


def learnings_for(agent_class: type, settings: Settings, domain: Domain) -> Learnings | None:
    """None for an agent that has no learnings, or that looks after its own."""
    name, parameter = agent_class.__name__, _parameter(agent_class, PARAMETER)
    if settings.learnings:
        if not parameter:
            raise BenchError(
                f"{name} would ignore the learnings {settings.learnings}; give its __init__ a {PARAMETER} "
                "parameter, or drop the learnings option"
            )
        return _named(settings.learnings)
    if parameter and hasattr(agent_class, "build_learnings"):
        return _learned(agent_class, settings, domain)
    if parameter and parameter.default is parameter.empty:
        raise BenchError(
            f"{name} needs a {PARAMETER}; name one with --statebench-learnings, or give the class "
            "a build_learnings for `statebench learn` to call"
        )
    return None


def check_memory(agent_class: type, settings: Settings) -> None:
    name, parameter = agent_class.__name__, _parameter(agent_class, MEMORY)
    if settings.online and not parameter:
        raise BenchError(
            f"{name} has nowhere to keep what it learns; give its __init__ a {MEMORY} parameter, or drop the "
            "online option"
        )
    if parameter and parameter.default is parameter.empty and not settings.online:
        raise BenchError(f"{name} needs a {MEMORY}; run it with --statebench-online")


def _parameter(agent_class: type, name: str) -> inspect.Parameter | None:
    """A constructor with `**kwargs` is taken to pass them on, so its base may be the one that asks."""
    for base in agent_class.__mro__:
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            parameters = inspect.signature(constructor).parameters
            if name in parameters or all(one.kind is not one.VAR_KEYWORD for one in parameters.values()):
                return parameters.get(name)
    return None


def _named(path: Path) -> Learnings:
    if Shelf(path).manifest.is_file():
        path = Shelf(path).artifact
    return Learnings(path)


def _learned(agent_class: type, settings: Settings, domain: Domain) -> Learnings:
    shelf = Shelf.of(agent_class, domain)
    fix = f"run `{_learn_command(agent_class, settings, domain)}`"
    if not (shelf.manifest.is_file() and shelf.artifact.exists()):
        raise BenchError(
            f"{agent_class.__name__} has no learnings for {domain.name} in {shelf.folder}; {fix}"
        )
    try:
        manifest = read_model(shelf.manifest, Manifest)
    except BenchError as error:
        raise BenchError(f"{error}; {fix}") from None
    learnings = _named(shelf.artifact)
    flaws = {
        "has been edited since it was learned": learnings.digest != manifest.learnings_digest,
        f"was learned from other data than this run's ({manifest.data or 'the bundled data'}, as it was on "
        f"{manifest.learned_at[:10]})": manifest.data_digest != data_digest(domain),
        f"was learned from {manifest.trajectories}, and the leaderboard allows only the checkout's train "
        "trajectories": manifest.trajectories and settings.protocol == "official",
    }
    for flaw, found in flaws.items():
        if found:
            raise BenchError(
                f"{shelf.artifact} {flaw}; {fix}, or use it as it is with "
                f"--statebench-learnings={shlex.quote(str(shelf.artifact))}"
            )
    return learnings


def _learn_command(agent_class: type, settings: Settings, domain: Domain) -> str:
    # A domain that is not registered has to be named as the user named it: module:attribute.
    spelled = settings.domain[0] if len(settings.domain) == 1 and ":" in settings.domain[0] else domain.name
    data = ["--data", str(settings.data)] if settings.data else []
    agent = settings.agent or agent_class.__name__
    return shlex.join(["statebench", "learn", "--domain", spelled, *data, "--agent-class", agent])
