"""STATE-Bench's user-experience score: three ratings, less a penalty for wasted effort."""

from pytest_statebench.records.transcript import EfficiencyMetrics, Json

FREE_TURNS = 8
FREE_TOOL_CALLS = 12
MAX_PENALTY = 0.4


def ux_keys(control: int, effort: int, density: int, counts: EfficiencyMetrics) -> Json:
    """The `ux_*` keys of a trajectory file that follow from the ratings and the counters."""
    excess_turns = max(0, counts.turns - FREE_TURNS)
    excess_calls = max(0, counts.tool_calls - FREE_TOOL_CALLS)
    base = 0.5 * control + 0.3 * effort + 0.2 * density
    waste = (
        0.05 * counts.tool_errors + 0.05 * counts.redundant_calls + 0.03 * excess_turns + 0.01 * excess_calls
    )
    penalty = round(min(MAX_PENALTY, waste), 2)
    return {
        "ux_user_control": control,
        "ux_user_effort": effort,
        "ux_response_density": density,
        "ux_score": round(max(1.0, base - penalty), 2),
        "ux_base_score": round(base, 2),
        "ux_score_formula": "0.5_user_control_0.3_user_effort_0.2_response_density",
        "ux_resource_penalty": penalty,
        "ux_resource_penalty_scheme": "fixed_global_v1",
        "ux_assistant_turn_count": counts.turns,
        "ux_tool_call_count": counts.tool_calls,
        "ux_tool_error_count": counts.tool_errors,
        "ux_repeated_identical_tool_call_count": counts.redundant_calls,
        "ux_assistant_turn_threshold": FREE_TURNS,
        "ux_tool_call_threshold": FREE_TOOL_CALLS,
        "ux_excess_assistant_turn_count": excess_turns,
        "ux_excess_tool_call_count": excess_calls,
    }
