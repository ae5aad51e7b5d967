"""Whole runs on a stand-in checkout, each in a process of its own."""

import json
import sys
from functools import partial

import pytest

from support.checkout import DOMAINS, MODEL, TEST_TASK, fingerprints_of
from support.marks import thorough

AGENT = """
    from state_bench.agents.state_bench import StateBenchAgent

    class Learner(StateBenchAgent):
        def retrieve_learnings(self, query, top_k=3):
            return []
"""


@pytest.fixture
def run(project, checkout):
    return partial(
        project.pytest, "-pno:hypothesispytest", protocol="official", data=checkout, subprocess=True
    )


@pytest.mark.parametrize("parallel", ["--statebench-num-workers=4", thorough("-n2")])
def test_a_run_by_the_rules_is_official(run, pytester, checkout, server, parallel):
    pytester.makepyfile(**{"agents/learner": AGENT})
    pytester.makeconftest(f"""
        from agents.learner import Learner  # Imported before the checkout is.
        from pytest_statebench.data import fingerprints

        fingerprints.RELEASED = {fingerprints_of(checkout)}
    """)

    result = run(parallel, domain=",".join(DOMAINS), agent_class="Learner")

    result.assert_outcomes(passed=10)
    assert result.ret == 0
    for domain in DOMAINS:
        folder = pytester.path / "outputs" / domain
        metrics = json.loads((folder / "metrics.json").read_bytes())
        assert (metrics["official"], metrics["unofficial_reasons"], metrics["track"]) == (
            True,
            [],
            "learning",
        )
        assert metrics["evaluation_protocol_id"] == "state_bench_v9.9_gpt54"
        saved = json.loads((folder / "run5" / f"{TEST_TASK}.json").read_bytes())
        assert (saved["state_requirements_reasoning"], saved["judge_model"]) == ("THEIR REASONING", MODEL)
    prompts = [request.body["instructions"] for request in server.requests if request.role == "agent"]
    assert (len(server.requests), len(prompts)) == (50, 20)
    assert all(prompt.endswith("THEIR RETRIEVAL INSTRUCTION") for prompt in prompts)


@pytest.mark.skipif(sys.platform == "win32", reason="sets a POSIX locale")
def test_an_ascii_locale_is_refused_before_any_request(run, server, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    result = run(domain="travel")
    assert (result.ret, server.requests) == (4, [])
    result.stderr.fnmatch_lines(["*set PYTHONUTF8=1*"])
