"""The lock: a digest of everything that decides a score, checked before any model is called."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from pytest_statebench import bundled
from pytest_statebench.data import fingerprints
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import CUSTOMER_PROMPT, JUDGE_PROMPTS, DataFolder
from pytest_statebench.errors import BenchError, some
from pytest_statebench.files import (
    digest,
    digest_json,
    read_bytes,
    read_model,
    read_text,
    read_toml,
    write_json,
    write_text,
)

_TASK_FOLDERS = ("splits", "tasks", "task_envs")
_LOCKED_FILES = ("prompts/*.md", "splits/*.json", "tasks/*.json", "task_envs/*.json")


@dataclass(frozen=True)
class Lock:
    """A lock that has been checked."""

    digest: str
    protocol_id: str
    benchmark_version: str
    prompt_hashes: dict[str, str]
    judge_effort: str
    ux_prompt_version: str
    parts: dict[str, str]
    """What it covers beside tasks, databases and splits. Runs that agree in these can pair on their tasks."""
    not_pristine: tuple[str, ...] = ()
    """For STATE-Bench's data: the groups of files that differ from the release."""


class _LockFile(BaseModel):
    format_version: Literal[1] = 1
    version: str = "1"
    """Of the benchmark."""
    state_scoring: Literal["strict"] = "strict"
    judge_reasoning_effort: str = "high"
    world: dict[str, str]
    files: dict[str, str]


class _UpstreamRole(BaseModel):
    prompt_hashes: dict[str, str]
    reasoning_effort: str = "high"


class _UpstreamLockFile(BaseModel):
    simulator: _UpstreamRole
    judge: _UpstreamRole


def write_lock(domain: Domain) -> None:
    """Lock a folder in our layout as it now stands, giving it our prompts where it has none of its own."""
    if domain.folder.upstream:
        raise BenchError(f"{domain.folder.root} is STATE-Bench's data, which has a lock of its own")
    for stock in (bundled.ROOT / "suites" / "prompts").glob("*.md"):
        if not (domain.folder.prompts / stock.name).exists():
            write_text(domain.folder.prompts / stock.name, read_text(stock))
    files = fingerprints.file_digests(domain.folder.home, _LOCKED_FILES)
    write_json(domain.folder.lock, _LockFile(world=_world_digests(domain), files=files).model_dump())


def check_lock(domain: Domain, *, with_code: bool = False) -> Lock:
    """`with_code` is for a STATE-Bench checkout whose own tools and scorer will run in place of ours."""
    if domain.folder.upstream:
        return _check_upstream(domain, with_code)
    folder = domain.folder
    if not folder.lock.is_file():
        raise BenchError(f"{folder.lock} is missing; write it with `statebench lock --domain {domain.name}`")
    locked = read_model(folder.lock, _LockFile)
    files = fingerprints.file_digests(folder.home, _LOCKED_FILES)
    changed = [*_changed(locked.files, files), *_changed(locked.world, _world_digests(domain))]
    _refuse(folder, changed, "restore them, or if the data is your own, run `statebench lock`")
    prompts = {name.removeprefix("prompts/"): files[name] for name in files if name.startswith("prompts/")}
    rest = {
        "the customer's and judges' prompts": prompts,
        "the lock's settings": locked.model_dump(exclude={"world", "files"}),
    }
    return Lock(
        digest=digest_json(locked.model_dump()),
        protocol_id=f"pytest_statebench_v{locked.version}",
        benchmark_version=locked.version,
        prompt_hashes=prompts,
        judge_effort=locked.judge_reasoning_effort,
        ux_prompt_version=f"pytest_statebench_v{locked.version}",
        parts=_parts(locked.world | rest),
    )


def _check_upstream(domain: Domain, with_code: bool) -> Lock:
    folder = domain.folder
    locked = read_model(folder.lock, _UpstreamLockFile)
    expected = locked.simulator.prompt_hashes | locked.judge.prompt_hashes
    # Like STATE-Bench, we check every domain's prompts, though a folder may leave whole domains out.
    names = {*expected, *(f"{domain.name}/{file}" for file in (CUSTOMER_PROMPT, *JUDGE_PROMPTS))}
    changed = []
    for name in sorted(names):
        owner, _, file = name.partition("/")
        path = folder.home.with_name(owner) / "prompts" / file
        if path.parents[1].is_dir() and not (
            path.is_file() and digest(read_bytes(path)) == expected.get(name)
        ):
            changed.append(path.relative_to(folder.root).as_posix())
    _refuse(folder, changed, "restore them from STATE-Bench")

    groups = fingerprints.data_groups(domain.name) | (
        fingerprints.code_groups(domain.name) if with_code else {}
    )
    found = {group: fingerprints.fingerprint(folder.root, patterns) for group, patterns in groups.items()}
    version = _upstream_version(folder)
    covered = found if with_code else found | _world_digests(domain)
    return Lock(
        digest=digest_json(covered),
        protocol_id=f"state_bench_v{version}_{folder.lock.stem}",
        benchmark_version=version,
        prompt_hashes={file: expected[f"{domain.name}/{file}"] for file in (CUSTOMER_PROMPT, *JUDGE_PROMPTS)},
        judge_effort=locked.judge.reasoning_effort,
        ux_prompt_version="v27",
        parts=_parts({name: covered[name] for name in covered if not name.endswith(_TASK_FOLDERS)}),
        not_pristine=tuple(group for group in found if found[group] != fingerprints.RELEASED.get(group)),
    )


def _upstream_version(folder: DataFolder) -> str:
    """A checkout states its version. Data alone is taken to be of the release that we know."""
    path = folder.root / "pyproject.toml"
    project = read_toml(path).get("project", {}) if path.is_file() else {}
    is_theirs = str(project.get("name")).replace("_", "-").lower() == "state-bench"
    return str(project["version"]) if is_theirs and "version" in project else fingerprints.RELEASE


def _world_digests(domain: Domain) -> dict[str, str]:
    world = domain.world
    return {
        "the tool schemas": digest_json([tool.schema() for tool in world.tools]),
        "the policy texts": digest_json(dict(world.policies)),
        "the role prompts": digest_json([world.agent_prompt, world.customer_role]),
    }


def _parts(covered: Mapping[str, object]) -> dict[str, str]:
    """Short, as every trajectory holds them."""
    return {name: digest_json(value)[:12] for name, value in covered.items()}


def _changed(locked: dict[str, str], found: dict[str, str]) -> list[str]:
    def how(name: str) -> str:
        return "" if name in locked and name in found else " (missing)" if name in locked else " (added)"

    return [name + how(name) for name in locked | found if locked.get(name) != found.get(name)]


def _refuse(folder: DataFolder, changed: list[str], fix: str) -> None:
    if changed:
        raise BenchError(
            f"the lock {folder.lock} does not match {some(changed, 10)}. "
            f"Scores would not be comparable: {fix}"
        )
