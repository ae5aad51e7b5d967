"""A stand-in for a STATE-Bench checkout, with the real one's interface and traps, and a toy world.

Its code is in checkout_code/. Its wording starts with THEIR, so that tests can see whose words were sent.
"""

import hashlib
import json
import shutil
from pathlib import Path

from pytest_statebench.data import fingerprints
from pytest_statebench.data.folder import CUSTOMER_PROMPT, JUDGE_PROMPTS

from support.server import call, say

DOMAINS = ("travel", "customer_support")
TRAIN_TASK, TEST_TASK = "1-tag-first", "2-tag-again"
MODEL = "gpt-5.4-2026-03-05"
OPENING = "Tag my café note."
TAG = {"id": "N1", "tag": "thé"}
RATINGS = {"user_control": 5, "user_effort": 4, "response_density": 3}

_HIDDEN_BY_ALIASES = ("__init__.py", "client.py", "version.py", "agents/__init__.py", "agents/base.py")


def write_checkout(root):
    package = root / "state_bench"
    code = Path(__file__).with_name("checkout_code")
    shutil.copytree(code, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in _HIDDEN_BY_ALIASES:
        write(package / name, f"raise AssertionError('{name} must never run')")
    write(package / "domains/__init__.py", "")
    write(root / "pyproject.toml", '[project]\nname = "state-bench"\nversion = "9.9"\n')
    hashes = {}
    for domain in DOMAINS:
        _write_tasks(root, domain)
        for name in (CUSTOMER_PROMPT, *JUDGE_PROMPTS):
            write(package / "domains" / domain / "prompts" / name, f"THEIR {name}\n")
            hashes[f"{domain}/{name}"] = hashlib.sha256(f"THEIR {name}\n".encode()).hexdigest()
    simulator = {name: hashes.pop(name) for name in list(hashes) if name.endswith(CUSTOMER_PROMPT)}
    lock = {
        "simulator": {"model": "gpt-5.4", "prompt_hashes": simulator},
        "judge": {"model": "gpt-5.4", "reasoning_effort": "high", "prompt_hashes": hashes},
    }
    write(package / "configs/eval_protocols/gpt54.json", lock)
    return root


def _write_tasks(root, domain):
    home = f"state_bench/domains/{domain}"
    for task_id in (TRAIN_TASK, TEST_TASK):
        task = {
            "task_id": task_id,
            "user_id": "u1",
            "now": "2026-01-02T03:04:05",
            "opening_message": OPENING,
            "task_summary": "The note gets one more tag.",
            "user_simulator": {"user_sim_context": "You want a tag.", "personality": "brisk"},
            "task_env_path": f"{home}/task_envs/{task_id}.json",
            "state_requirements": [
                {"entity_type": "notes", "record_key": key, "field": "tags", "expected_value": tags}
                for key, tags in (("N0", ["déjà"]), ("N1", ["café", "thé"]))
            ],
            "task_requirements": [{"id": "polite", "kind": "must", "requirement": "Be polite."}],
        }
        write(root / home / "tasks" / f"{task_id}.json", task)
        notes = [{"id": "N0", "tags": ["déjà"]}, {"id": "N1", "tags": ["café"]}]
        write(root / task["task_env_path"], {"notes": notes})
    write(root / home / "splits/train_test.json", {"splits": {"train": [TRAIN_TASK], "test": [TEST_TASK]}})
    conversation = [{"role": "system", "content": "Help."}, {"role": "user", "content": OPENING}]
    write(
        root / "datasets/train_task_trajectories" / domain / f"{TRAIN_TASK}.json",
        {"conversation": conversation},
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    path.write_bytes(text.encode())


def fingerprints_of(root):
    """What to put in `fingerprints.RELEASED` for the stand-in to count as the release."""
    groups = {}
    for domain in DOMAINS:
        groups |= fingerprints.data_groups(domain) | fingerprints.code_groups(domain)
        groups[f"{domain}/train"] = [f"datasets/train_task_trajectories/{domain}/*.json"]
    return {group: fingerprints.fingerprint(root, patterns) for group, patterns in groups.items()}


def role_of(request):
    """`agent`, `customer`, `conduct` or `ux`."""
    if request.role != "judge":
        return request.role
    return "ux" if "ux_quality" in request.body["input"][1]["content"] else "conduct"


def play(first_step=None, model=MODEL, **replies):
    """A model for every role, in a one-turn episode that passes. `replies` replace a role's, by `role_of`."""
    replies = {
        "agent": say("Tagged."),
        "customer": say(" Thanks. [BYE] ", model=model),
        "conduct": say(json.dumps({"details": [{"id": "polite", "passed": True}]}), model=model),
        "ux": say(json.dumps(RATINGS), model=model),
    } | replies

    def answer(request):
        if request.role == "agent" and len(request.body["input"]) == 1 and "role" in request.body["input"][0]:
            return first_step or call("tag_note", TAG)
        return replies[role_of(request)]

    return answer
