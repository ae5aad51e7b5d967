"""The leaderboard's protocol: tools, customer, judges and scorer come from a STATE-Bench checkout."""

from collections.abc import Collection
from dataclasses import replace
from typing import Self

from pytest_statebench.clients.config import read_config
from pytest_statebench.data import fingerprints
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.lock import Lock, check_lock
from pytest_statebench.errors import BenchError
from pytest_statebench.judges import Judge
from pytest_statebench.protocols.live import Live
from pytest_statebench.protocols.official.checkout import import_checkout, require_code
from pytest_statebench.protocols.official.domain import CheckoutDomain
from pytest_statebench.protocols.official.judge import CheckoutJudge
from pytest_statebench.records.task import Task
from pytest_statebench.records.usage import Role
from pytest_statebench.simulators import Simulator


class Official(Live):
    name = "official"
    domain: CheckoutDomain

    @classmethod
    def attach(cls, domain: Domain, roles: Collection[Role], effort: str | None) -> Self:
        """Check and fingerprint the checkout that holds `domain`'s tasks, and only then run its code."""
        require_code(domain.folder)
        lock = _with_train_trajectories(check_lock(domain, with_code=True), domain)
        if roles and read_config("EVAL").provider == "anthropic":
            raise BenchError(
                "the official protocol's customer and judges cannot be Claude; use the live protocol"
            )
        if roles and (api := read_config("EVAL").api) != "responses":
            raise BenchError(
                f"STATE_BENCH_EVAL_API is {api}, but the official protocol sends exactly STATE-Bench's "
                "Responses API requests; unset it, or use the live protocol"
            )
        if roles and read_config("EVAL").tuning.recorded:
            raise BenchError(
                "the official protocol sends exactly STATE-Bench's requests; unset STATE_BENCH_EVAL_TEMPERATURE, "
                "STATE_BENCH_EVAL_MAX_TOKENS and STATE_BENCH_EVAL_EXTRA_BODY, or use the live protocol"
            )
        return cls(CheckoutDomain(domain, import_checkout(domain.folder.root)), lock, roles, effort)

    def simulator(self, task: Task) -> Simulator:
        customer: Simulator = self.domain.checkout.simulator.UserSimulator(
            self.client, self.domain.customer_prompt(task)
        )
        return customer

    def judge(self) -> Judge:
        return CheckoutJudge(self.client, self.domain, self.judge_effort)


def _with_train_trajectories(lock: Lock, domain: Domain) -> Lock:
    """They decide no score, so they are not in the digest. But the Learning Track needs them unedited."""
    folder, group = domain.folder, f"{domain.name}/train"
    pattern = f"{folder.train_trajectories.relative_to(folder.root).as_posix()}/*.json"
    if fingerprints.fingerprint(folder.root, [pattern]) == fingerprints.RELEASED.get(group):
        return lock
    return replace(lock, not_pristine=(*lock.not_pristine, group))
