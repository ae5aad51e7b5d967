"""A recording changes none of the official requests, and a replay of them is not official."""

import os

from pytest_statebench import run_bench

from support.checkout import TEST_TASK


def test_an_official_run_is_recorded_as_it_is_and_replayed_unofficially(project, checkout, server):
    def run(**options):
        options |= {"protocol": "official", "data": checkout, "tasks": TEST_TASK, "output_dir": "out"}
        assert run_bench("travel", "StateBenchAgent", control_mode="push", **options)["aggregate"]["passed"]
        asked = sorted(str(request.body) for request in server.requests)
        server.requests.clear()
        return asked, [
            reason for reason in project.metrics("out")["unofficial_reasons"] if "replay" in reason
        ]

    asked, reasons = run()
    assert run(cache="replies") == (asked, reasons)
    for name in server.env():
        del os.environ[name]
    assert run(replay="replies") == ([], [f"{len(asked)} model call(s) were replayed from a recording"])
