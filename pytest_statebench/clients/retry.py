"""Decides which deployment gets the next attempt, when, and when to give up. Nothing else retries."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from pytest_statebench.clients import backoff
from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.clients.credentials import Credential
from pytest_statebench.clients.deployment import Deployment, deployments_of
from pytest_statebench.clients.errors import (
    ContentFilterError,
    ContextOverflowError,
    UnsupportedReasoningEffortError,
)
from pytest_statebench.clients.failures import Failure, Trouble, remedy
from pytest_statebench.clients.meter import Meter
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.redaction import redact

T = TypeVar("T")

_OF_THE_REQUEST = (Trouble.OVERFLOW, Trouble.FILTERED, Trouble.UNUSABLE, Trouble.BAD_CALL, Trouble.TRUNCATED)
_OF_A_SETTING = (Trouble.TEMPERATURE, Trouble.EFFORT, Trouble.STATELESS)
_OF_ACCESS = (Trouble.SIGN_IN, Trouble.KEY, Trouble.PROXY, Trouble.NOT_FOUND)
_LASTING = (Trouble.QUOTA, Trouble.NO_TOOLS, Trouble.UNAVAILABLE)
_NOT_RETRIED = (*_OF_A_SETTING, *_LASTING, Trouble.BAD_REQUEST, Trouble.REFUSED)


@dataclass
class _Trial:
    """One request's attempts on one deployment."""

    began: float = field(default_factory=time.monotonic)
    troubles: Counter[Trouble] = field(default_factory=Counter)
    wait: float = 0.0


class Dispatcher:
    """Shares attempts among a client's deployments. A single model is a pool of one."""

    def __init__(self, config: ClientConfig) -> None:
        self.config = config
        self.credential = Credential(config)
        self.deployments = deployments_of(config, self.credential)
        self._lock = threading.Lock()

    @contextmanager
    def reserve(
        self, candidates: Sequence[Deployment], preferred: Deployment | None = None
    ) -> Iterator[Deployment]:
        """Yield the best of `candidates`, and count it as busy until the block ends."""
        now = time.monotonic()
        with self._lock:
            chosen = min(
                candidates,
                key=lambda one: (
                    "" in one.refusals,
                    one.cooldown_until > now,
                    one is not preferred,
                    one.load,
                ),
            )
            chosen.load += 1
        try:
            yield chosen
        finally:
            with self._lock:
                chosen.load -= 1

    def send(
        self,
        attempt: Callable[[Deployment], T],
        candidates: Sequence[Deployment],
        preferred: Deployment | None,
        settings: dict[Trouble, str],
        meter: Meter,
    ) -> T:
        """Call `attempt` until it succeeds. `settings` names those of the request that a model may refuse.

        The only `Failure` that gets out is that of a bad request.
        """
        trials: dict[Deployment, _Trial] = {}
        lost: dict[Deployment, Failure] = {}
        wasted = 0
        while True:
            lost |= {one: known for one in candidates if (known := one.refusal(list(settings.values())))}
            waits = {one: _wait(trials.get(one)) for one in candidates if one not in lost}
            if not waits:
                raise self._giving_up(lost, list(settings.values()))
            if (soonest := min(waits.values())) > 0:
                meter.pause(soonest)
                for trial in trials.values():
                    trial.wait -= soonest
                continue
            with self.reserve([one for one, wait in waits.items() if wait <= 0], preferred) as deployment:
                # Setting a connection up counts neither as the deployment's time nor as the agent's.
                deployment.server.connect()
                meter.pause(0)
                trial = trials.setdefault(deployment, _Trial())
                outcome = _outcome(attempt, deployment)
            if not isinstance(outcome, Failure):
                meter.notes.update(f"left out of the pool: {self._say(*pair)}" for pair in self._dead())
                return outcome
            # Until a deployment has answered something, its refusals may be of every request.
            if outcome.sdk_error and deployment.has_answered:
                raise outcome
            if outcome.trouble in _OF_THE_REQUEST:
                wasted += 1
                if outcome.trouble in (Trouble.OVERFLOW, Trouble.TRUNCATED) or wasted >= backoff.FEW_TRIES:
                    raise self._error(deployment, outcome, fatal=False)
                trial.wait = backoff.pause_after(wasted)
            elif not self._worth_retrying(deployment, trial, outcome, settings):
                lost[deployment] = outcome

    def _worth_retrying(
        self, deployment: Deployment, trial: _Trial, failure: Failure, settings: dict[Trouble, str]
    ) -> bool:
        trouble = failure.trouble
        trial.troubles[trouble] += 1
        asked = min(failure.retry_after or 0, backoff.MAX_RETRY_AFTER)
        trial.wait = max(asked, backoff.pause_after(trial.troubles.total()))
        with self._lock:
            deployment.has_answered |= trouble is Trouble.THROTTLED or (
                trouble is Trouble.FAILING and asked > 0
            )
            deployment.failed_attempts += 1
            deployment.cooldown_until = time.monotonic() + max(
                asked, backoff.pause_after(deployment.failed_attempts)
            )
            if _has_tries_left(deployment, trial, trouble):
                return True
            if trouble in _OF_A_SETTING:
                deployment.refusals[settings.get(trouble, "")] = failure
            elif trouble is Trouble.FORGOTTEN:
                if not deployment.chains:
                    deployment.refusals[settings[Trouble.STATELESS]] = failure
            else:
                deployment.failed_requests += 1
                hopeless = (
                    trouble in (*_OF_ACCESS, *_LASTING, Trouble.UNREACHABLE) or not deployment.has_answered
                )
                if hopeless or deployment.failed_requests >= backoff.MAX_FAILED_REQUESTS:
                    deployment.refusals[""] = failure
        return False

    def _dead(self) -> list[tuple[Deployment, Failure]]:
        return [(one, one.refusals[""]) for one in self.deployments if "" in one.refusals]

    def _giving_up(self, lost: dict[Deployment, Failure], settings: list[str]) -> Exception:
        fatal = all(one.refusal(settings) for one in self.deployments)
        return self._error(*next(iter(lost.items())), fatal=fatal)

    def _error(self, deployment: Deployment, failure: Failure, *, fatal: bool) -> Exception:
        message = self._say(deployment, failure)
        if failure.trouble is Trouble.OVERFLOW:
            return ContextOverflowError(message)
        kinds = {Trouble.FILTERED: ContentFilterError, Trouble.EFFORT: UnsupportedReasoningEffortError}
        return kinds.get(failure.trouble, InfrastructureError)(message, fatal=fatal)

    def _say(self, deployment: Deployment, failure: Failure) -> str:
        """Describe a failure in one line, with the server's words cleared of keys and terminal codes."""
        detail = " ".join(redact(self.credential.redact(failure.detail)).split())
        detail = "".join(filter(str.isprintable, detail if len(detail) <= 200 else f"{detail[:200]}..."))
        fix = remedy(failure.trouble, self.config)
        return f"{deployment} {failure.trouble.value}{detail and f' ({detail})'}{fix and f'; {fix}'}"


def _wait(trial: _Trial | None) -> float:
    return trial.wait if trial else 0.0


def _outcome(attempt: Callable[[Deployment], T], deployment: Deployment) -> T | Failure:
    """A failure is returned, so that it never becomes the context of the error that the caller sees."""
    try:
        return attempt(deployment)
    except Failure as failure:
        failure.__context__ = None
        return failure.with_traceback(None)  # It may be kept, and its frames hold a transcript.


def _has_tries_left(deployment: Deployment, trial: _Trial, trouble: Trouble) -> bool:
    tries, elapsed = trial.troubles.total(), time.monotonic() + trial.wait - trial.began
    if trouble in _NOT_RETRIED:
        return False
    if not deployment.has_answered:
        in_time = elapsed < backoff.SECONDS_BEFORE_FIRST_ANSWER
        return (
            trouble not in _OF_ACCESS
            and tries < backoff.TRIES_BEFORE_FIRST_ANSWER
            and (in_time or tries == 1)
        )
    if (
        trouble in (*_OF_ACCESS, Trouble.TIMEOUT, Trouble.FORGOTTEN)
        and trial.troubles[trouble] >= backoff.FEW_TRIES
    ):
        return False
    if trouble is Trouble.UNREACHABLE:
        return tries < backoff.TRIES and (
            elapsed < backoff.UNREACHABLE_SECONDS or trial.troubles[trouble] == 1
        )
    return tries < (backoff.THROTTLED_TRIES if trouble is Trouble.THROTTLED else backoff.TRIES)
