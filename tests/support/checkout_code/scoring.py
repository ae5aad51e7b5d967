import json
import logging
from pathlib import Path
from types import SimpleNamespace

from state_bench.schemas import StateDiff, as_json


def evaluate_state_requirements(task, diff):
    """Reads the database again: from the working directory first, and in the locale's encoding."""
    assert isinstance(diff, StateDiff)
    places = [Path.cwd() / task.task_env_path, Path(__file__).parents[1] / task.task_env_path]
    notes = next((json.loads(path.read_text())["notes"] for path in places if path.is_file()), [])
    tags = {note["id"]: note["tags"] for note in notes}
    tags |= {key: change["tags"]["new"] for key, change in diff.modified.get("notes", {}).items()}
    missing = [one for one in task.state_requirements if tags.get(one["record_key"]) != one["expected_value"]]
    details = {"THEIR DETAILS": len(missing)} if missing else None
    return SimpleNamespace(score=int(not missing), reasoning="THEIR REASONING", details=details)


class _Judge:
    def __init__(self, *, client, prompts_dir, system_prompt, reasoning_effort):
        self.client, self.prompts = client, prompts_dir
        self.options = {"system_prompt": system_prompt, "reasoning_effort": reasoning_effort}

    def evaluate(self, task, transcript, calls, *diff):
        prompt = f"{(self.prompts / self.file).read_text()} {as_json([transcript, calls])}"
        try:
            return self.read(
                self.client.complete_json(prompt=prompt, max_tokens=16384, **self.options), *diff
            )
        except Exception as error:
            logging.getLogger(__name__).warning("the judge failed: %s", error)
            return None


class TaskRequirementsJudge(_Judge):
    file = "judge_task_requirements.md"

    def read(self, reply, diff):
        assert isinstance(diff, StateDiff)
        score = reply.get("score", all(item["passed"] for item in reply["details"]))
        return SimpleNamespace(score=int(score), details=reply["details"], reasoning="")


class UXQualityJudge(_Judge):
    file = "judge_ux_quality_user.md"

    def read(self, reply):
        ratings = {name: int(reply[name]) for name in ("user_control", "user_effort", "response_density")}
        return SimpleNamespace(**ratings, reasoning="Smooth.", ux_score=1.23, score=1.23)
