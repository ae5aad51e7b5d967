"""Metrics and failures in words, for any terminal or report."""

import math
from pathlib import Path
from textwrap import indent

from pytest_statebench.errors import some
from pytest_statebench.records.learned import LearningCost
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Ending, Result
from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.rows import Cost, Replayed

_STRETCHES = 5
CONTROL_NOTES = {
    "reference": "reference plays each task's known solution: it checks the harness and measures no model",
    "noop": "noop does nothing: it checks the harness and measures no model",
}


def describe_setup(provenance: Provenance) -> list[str]:
    setup = provenance.setup
    data = provenance.data or provenance.own_data or "bundled"
    if provenance.not_pristine:
        data += f" (not pristine: {', '.join(provenance.not_pristine)})"
    agent = setup.agent + (f" on {setup.agent_model}" if setup.agent_model else "")
    judges = f"{setup.judge_model} (version {setup.rule_judge})" if setup.rule_judge else setup.judge_model
    roles = {"agent": agent, "customer": setup.simulator_model, "judges": judges}
    lines = [
        f"{setup.domain}, protocol {setup.protocol}, data {data}, split {provenance.split}, "
        f"lock {setup.lock_digest[:12]}",
        ", ".join(f"{role} {name}" for role, name in roles.items() if name),
    ]
    tuned = {
        "agent": setup.agent_settings,
        "customer": setup.simulator_settings,
        "judge": setup.judge_settings,
    }
    lines += [f"{role} requests: {settings}" for role, settings in tuned.items() if settings]
    lines += [f"checks: {', '.join(setup.checks)}"] * bool(setup.checks)
    if setup.agent in CONTROL_NOTES:
        lines.append(CONTROL_NOTES[setup.agent])
    if not setup.locked:
        lines.append(f"unlocked: the run overrides {', '.join(setup.overridden_fixtures)}")
    return lines


def describe_metrics(metrics: Metrics) -> list[str]:
    total, figures = metrics.aggregate, metrics.metrics
    low, high = metrics.pass_rate_interval or (0, 0)
    detail = f"({total.passed} of {total.scored}), 95% interval {low:.1%} to {high:.1%}"
    every_run = metrics.pass_all_runs
    ux = figures["mean_ux_score"]
    table = [
        ("episodes", f"{metrics.planned} planned, {total.scored} scored, {total.void} void"),
        ("pass@1", "n/a" if total.pass_rate is None else f"{total.pass_rate:.1%} {detail}"),
        (f"pass^{metrics.num_runs}", "n/a" if every_run is None else f"{every_run:.1%}"),
        ("UX", "not scored" if ux is None else f"{ux:.2f} of 5"),
        ("cost", ", ".join(f"{role} {dollars(cost)}" for role, cost in metrics.cost.items()) or "unknown"),
    ]
    for name, tally in metrics.checks.items():
        mean = f", mean {metrics.scores[name]:.4g} over {tally.scored}" if name in metrics.scores else ""
        table.append(("check", f"{name}: failed {tally.failed} of {tally.ran}{mean}"))
    if metrics.replayed:
        table.append(("replayed", describe_replayed(metrics)))
    if answered := [f"{role} {'/'.join(names)}" for role, names in metrics.models.items() if names]:
        table.append(("models", ", ".join(answered)))
    table += [("adapted", f"{role}: {'; '.join(changes)}") for role, changes in metrics.adaptations.items()]
    table += [("partial", metrics.stopped_early)] if metrics.stopped_early else []
    table += [("commit", ", ".join(map(str, metrics.commits)))] * bool(metrics.commits)
    table += [("learning", line) for line in describe_learning(metrics)]
    table += [("warning", line) for line in learning_warnings(metrics)]
    if metrics.ended_on_approval:
        table.append(
            ("warning", f"in {metrics.ended_on_approval} episodes the customer approved and left at once")
        )
    if metrics.protocol == "official":
        table.append(
            ("official", "yes" if metrics.official else f"no: {'; '.join(metrics.unofficial_reasons)}")
        )
    return [f"{label:<9}{text}" for label, text in table]


def describe_learning(metrics: Metrics) -> list[str]:
    if not (learning := metrics.learning):
        return []
    lines = [
        f"{learning.retrievals} retrievals; {learning.episodes_without_retrieval} episodes never retrieved"
    ]
    if learned := learning.learned:
        lines.append(
            f"learned from {learned.trajectories} trajectories: {describe_learning_cost(learned.cost)}"
        )
    if learning.over_time:
        lines.append(f"pass rate over time: {_describe_over_time(learning.over_time)}")
    return lines


def learning_warnings(metrics: Metrics) -> list[str]:
    """Why the score may owe something to the very tasks that it is of."""
    leaked = metrics.learning.leaked_tasks if metrics.learning else []
    found = {
        f"leaked: the agent learned from {len(leaked or [])} of these tasks ({some(leaked or [], 3)})": leaked,
        "a learning agent was scored on train tasks, which it may have learned from": (
            leaked is None and metrics.split != "test"
        ),
        "the agent learned as it went, so the episodes are not independent, as intervals and tests assume": (
            metrics.provenance and metrics.provenance.setup.online
        ),
        "the agent overrides ingest_trajectory, so what it keeps may pass between episodes and runs": (
            metrics.ingests_trajectories
        ),
    }
    return [warning for warning, applies in found.items() if applies]


def learning_dollars(cost: LearningCost) -> str:
    """A builder that made no request through our client may have made any through its own."""
    return dollars(Cost(usd=cost.usd, unknown=cost.unknown)) if cost.calls or cost.unknown else "none seen"


def describe_learning_cost(cost: LearningCost) -> str:
    if not (cost.calls or cost.unknown):
        return "no model call seen"
    return f"{cost.calls} model call(s), cost {learning_dollars(cost)}"


def _describe_over_time(tallies: list[TaskTally]) -> str:
    width, parts = math.ceil(len(tallies) / _STRETCHES), []
    for start in range(0, len(tallies), width):
        stretch = tallies[start : start + width]
        passed, scored = sum(one.passed for one in stretch), sum(one.scored for one in stretch)
        span = f"{start + 1}-{start + len(stretch)}" if stretch[1:] else start + 1
        parts.append(f"{span}: {f'{passed / scored:.0%}' if scored else 'n/a'}")
    return f"episodes {', '.join(parts)}"


def describe_replayed(metrics: Metrics) -> str:
    total = sum(metrics.replayed.values(), Replayed())
    roles = ", ".join(f"{role} {one.calls}" for role, one in metrics.replayed.items())
    return f"{total.calls} model calls ({roles}), first cost {dollars(total.first_cost)}"


def dollars(cost: Cost) -> str:
    amount = f"${cost.usd:,.2f}" if cost.usd >= 1 or not cost.usd else f"${cost.usd:.4f}"
    if not cost.unknown:
        return amount
    return f"at least {amount} (partly unknown)" if cost.usd else "unknown"


def explain(result: Result, path: Path | None = None) -> str:
    """Why an episode failed or is void. The first line stands alone, as a test runner's short message."""
    if fault := result.fault:
        headline = fault.message.partition("\n")[0]
        lines = [
            f"void: {fault.source}: {headline}" if result.verdict == "void" else f"agent fault: {headline}"
        ]
        if detail := fault.traceback or fault.message.partition("\n")[2]:
            lines += ["", detail, ""]
    elif result.reward:
        lines = [result.reward.explanation]
    else:
        lines = _unmet(result)
    if result.ended_by is Ending.TURN_LIMIT:
        lines.append("note: the conversation reached its turn limit")
    if result.ended_on_approval:
        lines.append(
            "note: the customer approved an action and left in one message, so the agent could not act"
        )
    lines += [f"note: {note}" for note in result.notes]
    return "\n".join([*lines, *([f"trajectory: {path}"] if path else [])])


def _unmet(result: Result) -> list[str]:
    missed = result.missed_requirements
    causes = ["the final state is wrong"] * (result.state_requirements_met == 0)
    causes += [f"{len(missed)} conduct requirement(s) missed"] * bool(missed)
    causes += [f"the check {name} failed" for name in result.failed_checks]
    lines = [", and ".join(causes), *(f"state: {problem}" for problem in result.state_problems)]
    for item in missed:
        lines.append(f"conduct: {item.get('id')} ({item.get('kind')}): {item.get('requirement')}")
        lines.append(indent(f"judge: {item.get('reasoning')}", "    "))
    for name, reason in result.failed_checks.items():
        lines.append(f"check: {name}: {indent(reason, '    ').lstrip()}")
    return lines
