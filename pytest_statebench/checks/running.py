"""Running the checks on an episode that has been judged."""

import sys
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from functools import partial
from numbers import Real

from pytest_statebench.agents.loop import resolved
from pytest_statebench.checks.asserts import failed_assertion
from pytest_statebench.checks.finding import Checks
from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.judging import with_judges_spend
from pytest_statebench.episodes.timing import TimedThread
from pytest_statebench.episodes.verdicts import with_fault, with_verdict
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.records.result import MAX_SCORE, Checked, Fault, Result
from pytest_statebench.records.task import Task
from pytest_statebench.redaction import redact
from pytest_statebench.results.played import PlayResult

_REASON_CHARS = 2000


def with_checks(result: Result, task: Task, checks: Checks, timeout: float) -> Result:
    """`result` with what `checks` find, in place of what they found before. Other checks' findings stay.

    Each sees a copy of its own, with the verdict that the episode has without any check.
    """
    if not checks:
        return result
    found = {name: one for name, one in result.own_checks.items() if name not in checks}
    unchecked = with_verdict(result.model_copy(update={"own_checks": {}}))
    if unchecked.finished and unchecked.scored:
        with closing(TimedThread("judge", timeout)) as thread:
            for name, check in checks.items():
                try:
                    found[name] = thread.run(partial(_run, check, PlayResult(unchecked, task)))
                except Exception as error:
                    result = with_fault(result, _fault(name, error))
                    break
        result = with_judges_spend(result, [thread])
    return with_verdict(result.model_copy(update={"own_checks": found}))


def _run(check: Callable[[PlayResult], object], played: PlayResult) -> Checked:
    # Nobody can have called `pytest.fail` unless pytest is loaded.
    failures = (AssertionError, *([sys.modules["pytest"].fail.Exception] if "pytest" in sys.modules else []))
    try:
        answer = resolved(check(played))
    except failures as error:
        reason = str(error).strip() or failed_assertion(error) or "it failed, and gave no reason"
        return Checked(passed=False, reason=redact(reason)[:_REASON_CHARS])
    except Exception:
        raise
    except BaseException as error:
        raise InfrastructureError(f"it raised {type(error).__name__}: {error}") from error
    return _read(answer)


def _read(answer: object) -> Checked:
    if type(answer).__module__ == "numpy":
        answer = answer.tolist()  # type: ignore[attr-defined]
    if answer is None or answer is True:
        return Checked(passed=True)
    if answer is False:
        return Checked(passed=False, reason="it returned False")
    if isinstance(answer, Real | Decimal) and abs(float(answer)) <= MAX_SCORE:
        return Checked(passed=True, score=float(answer))
    what = answer if isinstance(answer, Real | Decimal) else f"a {type(answer).__name__}"
    raise InfrastructureError(f"it returned {what}, but must return None, True, False or a finite number")


def _fault(name: str, error: Exception) -> Fault:
    fault = describe("harness", error)
    return fault.model_copy(update={"message": f"the check {name} gave no verdict: {fault.message}"})
