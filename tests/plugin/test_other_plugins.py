"""Plugins that play items again, or that stop waiting for them."""

import pytest

from support.own import FOLDER, OFFLINE, TASKS, few, write_solver

GATED = OFFLINE | few(4) | {"min_pass_rate": 0.5}
FLAKY = "def pytest_collection_modifyitems(items): items[0].add_marker(__import__('pytest').mark.flaky(2))"


@pytest.mark.parametrize(
    ("args", "files"),
    [
        (["--reruns=2"], {}),
        (["--force-reruns=2"], {}),
        ([], {"pytest.ini": "[pytest]\nreruns = 2"}),
        ([], {"conftest.py": FLAKY}),
        (["-n", "1"], {"conftest.py": FLAKY}),
    ],
)
def test_reruns_are_refused_however_they_are_asked_for(project, args, files):
    write_solver(project, TASKS[:1])
    for name, text in files.items():
        project.write(name, text)
    result = project.pytest(*args, **GATED)
    assert result.ret == 4
    assert "would play episodes twice" in result.stderr.str()
    assert not project.trajectories(FOLDER)
    if "-n" not in args:
        assert project.pytest(*args, "--force-reruns=0", **GATED).ret == 0


@pytest.mark.parametrize("mode", [[], ["-n", "1"]])
def test_an_episode_that_pytest_timeout_stops_is_void_and_says_why(project, mode):
    write_solver(project, step=f"task.task_id in {TASKS[:2]} and __import__('time').sleep(60)")
    result = project.pytest("--timeout=2", *mode, subprocess=True, **GATED)
    assert (result.ret, result.parseoutcomes()) == (10, {"void": 2, "passed": 2})
    assert "never ran" not in result.stdout.str()
    result.stdout.fnmatch_lines(
        ["void * pytest stopped waiting for the episode (Timeout*--statebench-timeout"]
    )
