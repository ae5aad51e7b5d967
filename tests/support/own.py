"""A project with an agent of its own, which plays the bundled travel tasks offline."""

import pytest_statebench as sb

FOLDER = "outputs/travel"
TASKS = sb.load_domain("travel").task_ids("test")
OFFLINE = {"domain": "travel", "protocol": "offline", "num_runs": 1, "agent_class": "Solver"}

SOLVER = """
import pytest_statebench as sb
{top}
DOMAIN = sb.load_domain("travel")

class Solver(sb.BaseAgent):
    def generate_next_turn(self, *, system_prompt, conversation, tools):
        task = DOMAIN.task(self.runtime_context.task_id)
        {step}
        if task.task_id in BROKEN:
            return {{"text": "No."}}
        said = " ".join(item["content"] for item in conversation if item["role"] == "user")
        heard = sum(line["text"] in said for line in task.extra["customer_script"]["lines"])
        turns = task.extra["solution"][: heard + 1]
        made = sum(len(item.get("tool_calls") or ()) for item in conversation)
        due = [call for turn in turns for call in turn.get("calls", ())][made:]
        return {{"tool_calls": due}} if due else {{"text": " ".join(turn["text"] for turn in turns)}}
"""


def write_solver(project, broken=(), *, top=None, step="pass"):
    """An agent that solves every task but those in `BROKEN`, which `top` or `step` may define instead."""
    top = f"BROKEN = {list(broken)!r}" if top is None else top
    project.write("agents/solver.py", SOLVER.format(top=top, step=step))


def few(count):
    """Options that select the first tasks."""
    return {"tasks": ",".join(TASKS[:count])}
