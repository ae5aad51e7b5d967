"""One episode of the pull lane: the only loop that calls `reset` and `step`."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from copy import deepcopy
from functools import partial
from operator import call
from typing import Any

from pytest_statebench.clients.meter import Meter
from pytest_statebench.episodes.actor import Actor, OutOfTime
from pytest_statebench.episodes.faults import blame_agent, describe
from pytest_statebench.episodes.interruption import Interrupted
from pytest_statebench.errors import Abandoned, AgentError, BenchError, InfrastructureError
from pytest_statebench.pull.kinds import CONVERSATION
from pytest_statebench.pull.policies import Policy
from pytest_statebench.pull.steps import MAX_STEPS, freeze
from pytest_statebench.pull.suite import SuiteTask
from pytest_statebench.records.result import Ending, Fault

Run = Callable[[Callable[[], Any]], Any]


class Playout:
    """`play` once, then read the attributes.

    Handing each call to another thread would cost more than most steps do. So the whole loop runs on the
    policy's thread, with its clock stopped during the environment's calls, and the caller only watches.
    """

    def __init__(self, task: SuiteTask, make_env: Callable[[], Any], policy: Policy, timeout: float) -> None:
        self.env: Any = None
        self.began = self.done = self.reached = False
        self.total, self.count = 0.0, 0
        self.steps: list[tuple[str, str, float | None]] = []
        self.notes: list[str] = []
        self.ended_by: Ending | None = None
        self.fault: Fault | None = None
        self.actor = Actor("agent", timeout)
        self.env_meter = Meter()
        self._task, self._make_env, self._policy, self._timeout = task, make_env, policy, timeout
        # A conversation gives its customer and its judges a time limit each, so it needs no watching.
        self._watched = task.env.kind != CONVERSATION
        self._envs_turn = True
        self._over = self._closed = False

    def play(self) -> None:
        try:
            if self._watched:
                self.actor.run(self._play_and_close)
            else:
                self._play(self.actor.run)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._blame(error)
        finally:
            self._over = True
            if self._envs_turn:
                self.actor.meter.waiting_since = None  # So that closing stops an environment that spins.
            self.actor.close()
        if not self._closed and hasattr(self.env, "close"):
            # On a thread of its own, as the loop's may still hang while the environment holds a session.
            with closing(Actor("environment", self._timeout)) as actor:
                self._close(actor.run)

    def _play_and_close(self) -> None:
        self._play(call)
        self._close(self._in_env)

    def _play(self, in_policy: Run) -> None:
        self.env = self._in_env(self._make_env)
        state, obs = self._in_env(self._reset)
        self.began = True
        choose, cap = self._chooser(in_policy), self._task.cap
        while not self.done and self.count < cap:
            seen = freeze(obs) if self.count < MAX_STEPS else None
            action = choose(obs)
            if seen:
                self.steps.append((seen, chosen := freeze(action), None))
            state, obs, reward, done, info = _checked(self._in_env(partial(self.env.step, state, action)))
            if seen:
                self.steps[-1] = (seen, chosen, reward)
            if not math.isfinite(total := self.total + reward):
                raise InfrastructureError(f"the environment's rewards must be finite, but add up to {total}")
            self.total, self.count = total, self.count + 1
            self.done, self.reached = done, self.reached or bool(info.get("reached"))

    def _reset(self) -> tuple[Any, Any]:
        answer = self.env.reset(deepcopy(self._task.env.spec))
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise InfrastructureError(f"reset must return (state, obs), but returned {answer!r:.80}")
        return answer[0], answer[1]

    def _chooser(self, in_policy: Run) -> Callable[[Any], Any]:
        if act := self._policy.act:
            policy = self._in_policy(in_policy, act) if isinstance(act, type) else act
            return lambda obs: self._in_policy(in_policy, partial(policy, obs))
        if self._policy.name == "noop":
            first = next(iter(getattr(self.env, "actions", ())), "0")
            return lambda obs: first
        return lambda obs: self._in_env(partial(self._reference, obs))

    def _reference(self, obs: Any) -> Any:
        try:
            if hasattr(self.env, "optimal_action"):
                return self.env.optimal_action(obs)
        except NotImplementedError:
            pass
        raise BenchError(f"the {self._task.env.kind} environment has no reference policy; give your own")

    def _in_policy(self, run: Run, work: Callable[[], Any]) -> Any:
        self._envs_turn = False
        answer = run(work)
        if swallowed := self.actor.meter.outage:
            raise swallowed
        self._envs_turn = True
        return answer

    def _in_env(self, work: Callable[[], Any]) -> Any:
        if self._over:
            raise Abandoned
        if not self._watched:
            return work()
        # To the policy's clock this is a request in flight: not charged, and an outage if it lasts too long.
        clock = self.actor.meter
        clock.waiting_since = began = time.monotonic()
        try:
            with self.env_meter.active():
                return work()
        finally:
            clock.excused += time.monotonic() - began
            clock.waiting_since = None

    def _close(self, run: Run) -> None:
        self._closed = True
        try:
            if hasattr(self.env, "close"):
                run(self.env.close)
        except Exception as error:
            self.notes.append(f"the environment did not close: {describe('harness', error).message}")

    def _blame(self, error: BaseException) -> None:
        hung = self._envs_turn and self.actor.meter.waiting_since
        if isinstance(error, OutOfTime | Interrupted) or (self._envs_turn and isinstance(error, AgentError)):
            self.ended_by, self.fault = blame_agent(error)
        elif hung and self._closed:
            self.notes.append("the environment hung as it closed")
        elif hung:
            message = f"the environment gave no answer in {time.monotonic() - hung:.0f} s"
            self.ended_by, self.fault = Ending.OUTAGE, Fault(source="harness", message=message)
        elif self._envs_turn:
            self.ended_by, self.fault = Ending.OUTAGE, describe("harness", error)
            if isinstance(error, BenchError):
                self.fault.message = str(error)
            elif not isinstance(error, InfrastructureError):
                self.fault.message = f"environment raised: {self.fault.message}"
        else:
            self.ended_by, self.fault = blame_agent(self.actor.meter.outage or error)
            if self.ended_by is Ending.AGENT_ERROR:
                self.fault.message = f"policy raised: {self.fault.message}"


def _checked(answer: Any) -> tuple[Any, Any, float, bool, Mapping[str, Any]]:
    try:
        state, obs, reward, done, info = answer
        return state, obs, float(reward), bool(done), dict(info)
    except (TypeError, ValueError):
        raise InfrastructureError(
            "step must return (state, obs, reward, done, info), with a number as the reward and a dict as "
            f"the info, but returned {answer!r:.200}"
        ) from None
