"""Metrics and failures in words, for any terminal or report."""

from pathlib import Path
from textwrap import indent

from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Ending, Result
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.rows import Cost, Replayed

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
    total, figures, learning = metrics.aggregate, metrics.metrics, metrics.learning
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
    if learning:
        unused = learning.episodes_without_retrieval
        table.append(("learning", f"{learning.retrievals} retrievals; {unused} episodes never retrieved"))
        if metrics.split != "test":
            table.append(
                ("warning", "a learning agent was scored on train tasks, which it may have learned from")
            )
    if metrics.ended_on_approval:
        table.append(
            ("warning", f"in {metrics.ended_on_approval} episodes the customer approved and left at once")
        )
    if metrics.protocol == "official":
        table.append(
            ("official", "yes" if metrics.official else f"no: {'; '.join(metrics.unofficial_reasons)}")
        )
    return [f"{label:<9}{text}" for label, text in table]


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
