"""Threads, processes and other machines give the same results as one episode after another."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from xml.etree import ElementTree

from support import shop
from support.server import error
from support.shop import Model, findings, number_of

PRICES = "m=1/1/1"


def timeless(documents):
    return [
        {key: document[key] for key in document.keys() - {"started_at", "duration_seconds", "timestamp"}}
        for document in documents
    ]


def test_every_mode_gives_the_same_files_and_reports(project, bench):
    shop.write_data(project.path / "data", test=3)
    project.serve(Model(lazy=[2], ux=lambda request: findings() if number_of(request) == 3 else None))
    seen = []
    for n, mode in enumerate([[], ["--statebench-num-workers=4"], ["-n", "2"], THREADS_IN_WORKERS]):
        result = bench(*mode, "--json-report", "--junitxml=j.xml", num_runs=2, prices=PRICES, output_dir=n)
        junit = {
            case.get("name"): case.find("failure") is None
            for case in ElementTree.parse("j.xml").iter("testcase")
        }
        report = {
            test["nodeid"]: (test["outcome"], test["metadata"])
            for test in project.json(".report.json")["tests"]
        }
        files = timeless([*project.trajectories(str(n)), project.metrics(str(n))])
        seen.append((result.ret, result.parseoutcomes(), junit, report, files))
    assert seen[0][:2] == (10, {"passed": 2, "failed": 2, "void": 2})
    assert seen[1] == seen[0]
    assert seen[2] == seen[0]
    assert seen[3] == seen[0]


def test_threads_keep_that_many_episodes_in_flight_and_share_wider_fixtures(project, bench):
    together = threading.Barrier(6, timeout=60)

    def meet(request):
        together.wait()

    project.serve(Model(customer=meet))
    project.write(
        "conftest.py",
        """
        import pytest
        events = []
        @pytest.fixture(scope="module", autouse=True)
        def service():
            events.append("up")
            yield
            events.append("down")
        @pytest.fixture
        def statebench_agent(statebench_agent):
            events.append("agent")
            return statebench_agent
        def pytest_unconfigure():
            print("events:", *events)
        """,
    )
    result = bench(num_runs=6, num_workers=6)
    result.assert_outcomes(passed=12)
    assert f"events: up {'agent ' * 12}down" in result.outlines


def test_threads_report_the_episodes_in_flight_when_told_to_stop(project, bench):
    project.serve(Model(lazy=[1, 2]))
    result = bench("-x", num_runs=5, num_workers=3)
    assert (result.ret, result.parseoutcomes()["failed"], len(project.trajectories())) == (10, 3, 3)


def test_under_xdist_a_crash_is_void_a_hang_fails_and_the_run_goes_on(project, bench, agent):
    shop.write_data(project.path / "data", test=4)
    project.serve(Model())
    body = """
    def act(self, conversation):
        if self.runtime_context.task_id.startswith("1"):
            os._exit(1)
        if self.runtime_context.task_id.startswith("2"):
            time.sleep(600)
        return "Hello.", [], []
    """
    result = bench("-n", "1", agent_class=agent(body), timeout=1, prices=PRICES)
    assert (result.ret, result.parseoutcomes()) == (10, {"void": 1, "failed": 3})
    assert [saved["ended_by"] for saved in project.trajectories()] == [
        "outage",
        "timeout",
        *["customer_done"] * 2,
    ]
    assert "worker crashed" in project.trajectories()[0]["fault"]["message"]


def test_under_xdist_a_wrong_key_stops_every_worker(project, bench):
    server = project.serve(lambda request: error(401))
    result = bench("-n", "2", num_runs=50)
    assert result.ret == 10
    assert len(server.requests) <= 2
    assert sum(line.startswith("stopped: ") for line in result.outlines) == 1


@contextmanager
def other_machine(folder, **variables):
    """execnet's socket server, in a folder and with a temp folder of its own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    env = os.environ | {"TMPDIR": str(folder)} | variables
    with subprocess.Popen(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as server:
        try:
            server.stdout.readline()
            yield f"--tx=socket={address}//chdir={folder}"
        finally:
            server.kill()


def test_a_worker_that_shares_no_folder(project, bench, data, tmp_path):
    project.serve(Model(lazy=[2]))
    shutil.copytree(data, tmp_path / "data")
    with other_machine(tmp_path) as worker:
        result = bench("-d", worker, min_pass_rate=0.5)
    assert result.ret == 0
    assert [saved["verdict"] for saved in project.trajectories()] == ["pass", "fail"]
    assert not (tmp_path / "outputs").exists()


def test_a_worker_with_another_agent_or_lock_is_refused(project, bench, data, tmp_path):
    server = project.serve(Model())
    shop.write_data(tmp_path / "data", train=2)
    with other_machine(tmp_path, STATE_BENCH_AGENT_MODEL="other") as worker:
        result = bench("-d", worker)
    assert result.ret == 4
    result.stderr.fnmatch_lines(["ERROR: refused a worker: *lock digest: *agent model: other against m*"])
    assert not server.requests


THREADS_IN_WORKERS = ["-n", "2", "--statebench-num-workers=3"]


def test_workers_keep_their_threads_in_flight_and_save_before_judging(project, bench):
    together, arrivals, unjudged = threading.Barrier(6, timeout=60), itertools.count(), []

    def meet(request):
        if next(arrivals) < 6:  # The last ones need not be dealt out evenly.
            together.wait()

    def look(request):
        files = project.path.glob(f"outputs/*/run1/{number_of(request)}-*")
        unjudged.extend(project.json(file)["verdict"] is None for file in files)

    shop.write_data(project.path / "data", test=12)
    project.serve(Model(customer=meet, requirements=look))
    bench(*THREADS_IN_WORKERS).assert_outcomes(passed=12)
    assert unjudged == [True] * 12


def test_a_crash_voids_what_had_started_and_a_resume_plays_it(project, bench, agent):
    shop.write_data(project.path / "data", test=7)
    project.serve(Model())
    body = """
    def act(self, conversation):
        number = int(self.runtime_context.task_id[0])
        with open("played", "a") as log:
            log.write(f"{number} ")
        if number <= 3 and os.path.exists("crash"):
            TOGETHER.wait()
            os._exit(1)
        return super().act(conversation)
    """
    name = agent(body, base="StateBenchAgent", top="import threading; TOGETHER = threading.Barrier(3)")
    crash = project.write("crash", "")
    result = bench("-n", "1", "--junitxml=j.xml", num_workers=3, agent_class=name, prices=PRICES)
    assert (result.ret, result.parseoutcomes()) == (10, {"void": 3, "passed": 4})
    assert len(ElementTree.parse("j.xml").findall(".//error")) == 3
    assert sorted((project.path / "played").read_text().split()) == list("1234567")
    assert project.metrics()["cost"]["agent"]["unknown"] == 3

    crash.unlink()
    result = bench(resume=True, agent_class=name, min_pass_rate=1)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["resumed  kept 4, played 3, only judged 0"])


def test_a_stop_reaches_threads_on_other_machines(project, bench, data, tmp_path):
    project.serve(Model())
    shutil.copytree(data, tmp_path / "data")
    with other_machine(tmp_path) as worker:
        result = bench("-d", worker, "--tx=popen", num_workers=3, num_runs=50, max_cost=1e-9, prices=PRICES)
    assert result.ret == 10
    assert 1 <= result.parseoutcomes()["passed"] == len(project.trajectories()) <= 6


def test_a_worker_moves_from_domain_to_domain_with_its_wider_fixtures(project):
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture(scope="module", autouse=True)
        def service(request):
            yield
            open(f"down-{request.node.name}", "w").close()
        """,
    )
    project.pytest(
        *THREADS_IN_WORKERS, "-k", "[00 or [01", domain="all", split="all", num_runs=1
    ).assert_outcomes(passed=57)
    assert len(list(project.path.glob("down-*"))) == 3
