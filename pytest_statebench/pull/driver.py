"""One episode of the pull lane: the only loop that calls `reset` and `step`."""

from collections.abc import Callable, Mapping
from contextlib import closing
from copy import deepcopy
from functools import partial
from typing import Any

from pytest_statebench import clock
from pytest_statebench.clients.meter import Meter
from pytest_statebench.episodes.faults import blame_agent, describe
from pytest_statebench.episodes.interruption import Interrupted
from pytest_statebench.episodes.timing import OutOfTime, TimedThread
from pytest_statebench.errors import Abandoned, AgentError, BenchError, InfrastructureError
from pytest_statebench.pull.policies import Policy
from pytest_statebench.pull.steps import StepLog
from pytest_statebench.pull.suite import SuiteTask
from pytest_statebench.records.events import Event
from pytest_statebench.records.result import Ending, Fault
from pytest_statebench.records.watching import watched


class Playout:
    """`play` once, then read the attributes.

    Handing each call to another thread would cost more than most steps do. So the whole loop runs on the
    policy's thread, with its clock stopped during the environment's calls, and the caller only watches.
    """

    def __init__(self, task: SuiteTask, make_env: Callable[[], Any], policy: Policy, timeout: float) -> None:
        self.env: Any = None
        self.began = self.done = self.reached = False
        self.log = StepLog()
        self.events: list[Event] = []
        self.notes: list[str] = []
        self.ended_by: Ending | None = None
        self.fault: Fault | None = None
        self.thread = TimedThread("agent", timeout, watched(self._note))
        self.env_meter = Meter("simulator", watched(self._note))
        self._task, self._make_env, self._policy, self._timeout = task, make_env, policy, timeout
        self._envs_turn = True
        self._over = self._closed = False

    def play(self) -> None:
        try:
            self.thread.run(self._play)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._blame(error)
        finally:
            self._over = True
            if self._envs_turn:
                self.thread.meter.waiting_since = None  # So that closing stops an environment that spins.
            self.thread.close()
        if not self._closed and hasattr(self.env, "close"):
            # On a thread of its own, as the loop's may still hang while the environment holds a session.
            with closing(TimedThread("simulator", self._timeout)) as thread:
                self._close(thread.run)

    def _play(self) -> None:
        self.env = self._in_env(self._make_env)
        state, obs = self._in_env(self._reset)
        self.began = True
        act = self._in_policy(self._policy.start, getattr(self.env, "actions", ()), self._reference)
        choose, cap = partial(self._in_policy if self._policy.act else self._in_env, act), self._task.cap
        while not self.done and self.log.count < cap:
            action = self.log.choose(choose, obs)
            state, obs, reward, done, info = _checked(self._in_env(self.env.step, state, action))
            self.log.pay(reward)
            self.done, self.reached = done, self.reached or bool(info.get("reached"))
        self._close(self._in_env)

    def _note(self, event: Event) -> None:
        self.events.append(event.model_copy(update={"turn": 1, "step": self.log.count + 1}))

    def _reset(self) -> tuple[Any, Any]:
        answer = self.env.reset(deepcopy(self._task.env.spec))
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise InfrastructureError(f"reset must return (state, obs), but returned {answer!r:.80}")
        return answer[0], answer[1]

    def _reference(self, obs: Any) -> Any:
        try:
            if hasattr(self.env, "optimal_action"):
                return self.env.optimal_action(obs)
        except NotImplementedError:
            pass
        raise BenchError(f"the {self._task.env.kind} environment has no reference policy; give your own")

    def _in_policy(self, work: Callable[..., Any], *args: Any) -> Any:
        self._envs_turn = False
        answer = work(*args)
        if swallowed := self.thread.meter.outage:
            raise swallowed
        self._envs_turn = True
        return answer

    def _in_env(self, work: Callable[..., Any], *args: Any) -> Any:
        if self._over:
            raise Abandoned
        # To the policy's clock this is a request in flight: not charged, and an outage if it lasts too long.
        meter = self.thread.meter
        meter.waiting_since = began = clock.now()
        try:
            with self.env_meter.active():
                return work(*args)
        finally:
            meter.uncharged_seconds += clock.now() - began
            meter.waiting_since = None

    def _close(self, run: Callable[[Callable[[], Any]], Any]) -> None:
        self._closed = True
        try:
            if hasattr(self.env, "close"):
                run(self.env.close)
        except Exception as error:
            self.notes.append(f"the environment did not close: {describe('harness', error).message}")

    def _blame(self, error: BaseException) -> None:
        hung = self._envs_turn and self.thread.meter.waiting_since
        if isinstance(error, OutOfTime | Interrupted) or (self._envs_turn and isinstance(error, AgentError)):
            self.ended_by, self.fault = blame_agent(error)
        elif hung and self._closed:
            self.notes.append("the environment hung as it closed")
        elif hung:
            message = f"the environment gave no answer in {clock.now() - hung:.0f} s"
            self.ended_by, self.fault = Ending.OUTAGE, Fault(source="harness", message=message)
        elif self._envs_turn:
            self.ended_by, self.fault = Ending.OUTAGE, describe("harness", error)
            if isinstance(error, BenchError):
                self.fault.message = str(error)
            elif not isinstance(error, InfrastructureError):
                self.fault.message = f"environment raised: {self.fault.message}"
        else:
            self.ended_by, self.fault = blame_agent(self.thread.meter.outage or error)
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
