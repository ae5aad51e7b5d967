"""Whatever a user does in whatever order, a gate is never green by accident and no scored episode is lost."""

import json
import os
import random
import signal
import sys
from collections import Counter

import pytest

import pytest_statebench as sb

from support.marks import thorough
from support.own import FOLDER, OFFLINE, TASKS, write_solver
from support.project import flags

CHOSEN = TASKS[:8]
HOOKS = """
import os, signal

def pytest_runtest_setup(item):
    if (fatal := os.environ.get("KILL_AT")) and fatal in item.name:
        os.kill(os.getpid(), getattr(signal, os.environ["KILL_WITH"]))
"""
STEPS = ["run", "edit", "edit", "subset", "kill", "kill", "resume", "gate", "gate", "gated resume"]


class User:
    """Knows how many tasks the agent fails as it stands, and how many the one that set the baseline did."""

    def __init__(self, project, rng):
        self.project, self.rng = project, rng
        self.seen, self.statuses = set(), Counter()
        self.broken = self.broken_in_baseline = 0
        project.write("conftest.py", HOOKS)
        loads = ["from helper import BROKEN", "BROKEN = __import__('helper').BROKEN"]
        write_solver(project, top="", step=rng.choice(loads))
        project.write("helper.py", "BROKEN = []")

    def take(self, step):
        rng, gate = self.rng, self.rng.choice([{"min_pass_rate": 0.8}, {"baseline": FOLDER}])
        if step == "edit":
            self.broken = rng.choice([0, 0, 1, 2, 7, 8])
            self.project.write("helper.py", f"BROKEN = {CHOSEN[: self.broken]}")
        elif step == "subset":
            self.run("-k", " or ".join(rng.sample(CHOSEN, 2)))
        elif step == "kill":
            kill = {"KILL_AT": rng.choice(CHOSEN[2:]), "KILL_WITH": rng.choice(["SIGKILL", "SIGTERM"])}
            self.run(kill=kill, **rng.choice([{}, gate, {"resume": True}]))
        else:
            self.run(resume="resume" in step or None, **gate if "gate" in step else {})

    def run(self, *args, kill=None, **options):
        status = self.in_a_child([*args, *flags(OFFLINE | options)], kill or {})
        gated = options.keys() & {"baseline", "min_pass_rate"}
        if gated:
            self.statuses[status] += 1
        if status == 0 and "min_pass_rate" in options:
            assert self.broken <= 1
        if status == 0 and "baseline" in options:
            assert self.broken - self.broken_in_baseline <= 1
        if status != 4 and not (args or options.get("baseline") or options.get("resume")):
            self.broken_in_baseline = self.broken
        files = (self.project.path / "outputs").rglob("run1/*.json")
        episodes = (json.loads(file.read_bytes()) for file in files)
        scored = {str(one) for one in episodes if one["verdict"] in ("pass", "fail")}
        assert scored >= self.seen
        self.seen = scored

    def in_a_child(self, args, variables):
        """A fork can be killed for real, and starts far sooner than a new interpreter."""
        if not (pid := os.fork()):
            try:
                os.environ.update(variables)
                signal.signal(signal.SIGINT, signal.default_int_handler)
                os._exit(self.project.pytest(*args).ret)
            finally:
                os._exit(99)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, 1, 2, 4, 10, -signal.SIGKILL)
        return status


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("seed", [0, 1, *map(thorough, range(2, 8))])
def test_any_sequence_of_runs_edits_kills_and_gates(project, monkeypatch, seed):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(type(sb.load_domain("travel")), "task_ids", lambda *_: CHOSEN)
    user = User(project, random.Random(seed))
    for step in ["run", *user.rng.choices(STEPS, k=14), "edit", "gated resume", "gate", "gate"]:
        print(step, user.broken, user.broken_in_baseline)
        user.take(step)
    assert user.statuses[0] + user.statuses[1], "no gate was ever decided"
