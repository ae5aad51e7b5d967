"""Results that another version of the rule judge decided."""

from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result


def judge_change(earlier: Provenance | None, later: Provenance | None) -> str | None:
    """What to say when the two were decided by different versions."""
    old, new = (made and made.setup.rule_judge for made in (earlier, later))
    if not old or not new or old == new:
        return None
    return (
        f"the rule judge has changed since the baseline (version {old}, now {new}), which can move a score "
        "by itself. Record a new baseline, or run `statebench score --results-dir` on its folder"
    )


def for_judge(result: Result, version: int | None) -> Result:
    """The result without the findings of its own judge, so that this version's can take their place."""
    assert result.provenance
    update: dict[str, object] = {"provenance": result.provenance.with_judge_version(version)}
    if result.finished:
        findings = ("task_requirements_met", "task_requirements_details", "task_completion_pass")
        update |= dict.fromkeys((*findings, *["verdict"] * result.scored))
    return result.model_copy(update=update)
