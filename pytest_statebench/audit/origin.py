"""Whether results were made on the data in hand, under the lock that they name."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_statebench.audit.differences import differences
from pytest_statebench.data import fingerprints
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import CUSTOMER_PROMPT, JUDGE_PROMPTS
from pytest_statebench.data.lock import Lock, check_lock
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json
from pytest_statebench.records.provenance import Setup
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json


def lock_of(domain: Domain, setup: Setup | None) -> Lock:
    """The lock that the run must have had. Without a `setup`, it is one of STATE-Bench's own runs."""
    official = not setup or setup.protocol == "official"
    if official and not domain.folder.upstream:
        raise BenchError("the results were made on STATE-Bench's data; name a copy of it with --data")
    lock = check_lock(domain)
    if not setup:
        return lock
    locks = [check_lock(domain, with_code=True), _with_released_code(domain, lock)] if official else [lock]
    for candidate in locks:
        if candidate.digest == setup.lock_digest:
            return candidate
    raise BenchError(
        f"the results were made under lock {setup.lock_digest[:12]}, but {domain.folder.root} has "
        f"{locks[0].digest[:12]} for {domain.name}. Name the data that they were made on with --data, and use "
        "the release of pytest-statebench that made them"
    )


def _with_released_code(domain: Domain, lock: Lock) -> Lock:
    """The release's code is known by its fingerprints, so the data alone can vouch for an official run."""
    data = fingerprints.data_groups(domain.name)
    found = {group: fingerprints.fingerprint(domain.folder.root, files) for group, files in data.items()}
    code = {group: fingerprints.RELEASED.get(group) for group in fingerprints.code_groups(domain.name)}
    return replace(lock, digest=digest_json(found | code))


def check_stamps(result: Result, lock: Lock) -> Iterator[str]:
    expected: Json = {
        "evaluation_protocol_id": lock.protocol_id,
        "simulator_prompt_hash": lock.prompt_hashes.get(CUSTOMER_PROMPT),
    }
    if result.scoring_protocol_id or result.task_requirements_met is not None:
        expected["scoring_protocol_id"] = lock.protocol_id
        expected["judge_prompt_hashes"] = {name: lock.prompt_hashes.get(name, "") for name in JUDGE_PROMPTS}
    yield from differences(result.model_dump(include=set(expected)), expected, "")
    # A run may own up to more: the train trajectories are no part of the lock.
    if result.provenance and (hidden := set(lock.not_pristine) - set(result.provenance.not_pristine)):
        yield f"provenance.not_pristine leaves out {', '.join(sorted(hidden))}"
