"""Whether a run may be compared with STATE-Bench's leaderboard."""

import re
from collections.abc import Sequence

from pytest_statebench.errors import some
from pytest_statebench.records.usage import Role
from pytest_statebench.results.learning import leaked_tasks
from pytest_statebench.results.rows import Row

RUNS = 5
TOP_K = 3
JUDGE_EFFORT = "high"
_MODEL = re.compile(r"gpt-5\.4(-\d{4}-\d{2}-\d{2})?")


def unofficial_reasons(rows: Sequence[Row], *, split: str, runs: int, complete: bool) -> list[str]:
    """Empty only for a run that meets every condition."""
    provenance = rows[0].provenance if rows else None
    if not provenance:
        return ["the results do not record how they were made"]
    setup = provenance.setup
    learning = bool(setup.learnings_digest) or any(row.track == "learning" for row in rows)
    edited = [group for group in provenance.not_pristine if learning or not group.endswith("/train")]
    replayed = sum(one.calls for row in rows for one in row.replayed.values())
    leaked = leaked_tasks(rows)
    unsure = learning and leaked is None
    breaches = {
        f"the protocol is {setup.protocol}, not official": setup.protocol != "official",
        f"the checkout is not pristine: {', '.join(edited)}": edited,
        f"{runs} run(s), not {RUNS}": runs != RUNS,
        "the run is incomplete: not every task of the split was scored in every run": not complete,
        f"the split is {split}, not test": not unsure and split != "test" and (learning or split != "all"),
        f"the split is {split}, and a learning agent may have learned from its train tasks": (
            unsure and split != "test"
        ),
        f"the agent learned from tasks that it was scored on: {some(leaked or [])}": leaked,
        "the agent learned as it went (online)": setup.online,
        "the learnings changed during the run": any(
            row.provenance and row.provenance.learnings_changed for row in rows
        ),
        f"{replayed} model call(s) were replayed from a recording": replayed,
        f"re-rolls were allowed (retry-attempts {setup.retry_attempts})": setup.retry_attempts > 1,
        f"the agent's requests were changed ({setup.agent_settings})": setup.agent_settings,
        f"top-k is {setup.top_k}, not {TOP_K}": setup.top_k != TOP_K,
        f"locked fixtures were overridden: {', '.join(setup.overridden_fixtures)}": not setup.locked,
        f"the run has checks of its own: {', '.join(setup.checks)}": setup.checks,
    }
    if setup.protocol in ("live", "official"):
        effort = setup.judge_reasoning_effort
        breaches[f"the judges' reasoning effort is {effort}, not {JUDGE_EFFORT}"] = effort != JUDGE_EFFORT
        unrated = any(row.scored and not row.cause and row.figures["ux_score"] is None for row in rows)
        breaches["user experience was not scored"] = unrated
        roles: tuple[Role, ...] = ("simulator", "judge")
        for role in roles:
            models = sorted({model for row in rows for model in row.models.get(role, ())})
            is_locked = models and all(map(_MODEL.fullmatch, models))
            breaches[f"the {role}'s model is {', '.join(models) or 'unknown'}, not GPT-5.4"] = not is_locked
    return [reason for reason, found in breaches.items() if found]
