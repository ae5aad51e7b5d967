"""Results and learnings that a release wrote must open, whole, in every later one.

Never edit a sample. A new format version gets a folder of its own.
"""

import json
import shutil
from pathlib import Path

import pytest

from pytest_statebench.results.reading import read_metrics
from pytest_statebench.results.store import ResultsFolder

from support.shop import Model, write_data

SAMPLES = sorted(Path(__file__).parent.glob("format*"))
TRAIN_TRAJECTORY = (
    '{"conversation":[{"role":"system","content":"Help."},{"role":"user","content":"Please cancel ORD-4."},'
    '{"role":"assistant","content":"Done.","tool_calls":null}]}'
)

pytestmark = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def holds(found, written):
    """Whether `found` has everything in `written`. A later release may add keys."""
    if isinstance(written, dict):
        return all(key in found and holds(found[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(found) == len(written) and all(map(holds, found, written))
    return found == written


@pytest.mark.parametrize(("name", "episodes"), [("customer_support", 3), ("pull_starter", 2)])
def test_results_lose_nothing_when_read(sample, name, episodes):
    folder = ResultsFolder(sample / name)
    assert len(folder.slots()) == episodes
    for slot in folder.slots():
        assert holds(folder.read(slot).to_dict(), json.loads(folder.file(slot).read_bytes()))
    written = json.loads((folder.path / "metrics.json").read_bytes())
    assert holds(read_metrics(folder.path).model_dump(mode="json"), written)


def test_results_and_learnings_can_still_be_used(project, sample):
    shutil.copytree(sample, "outputs")
    write_data(project.path / "data", test=3)
    project.write(
        "data/datasets/train_task_trajectories/customer_support/4-cancel_order.json", TRAIN_TRAJECTORY
    )
    before = project.metrics()
    assert project.statebench("report", "outputs/customer_support").ret == 0
    assert project.statebench("metrics", "--domain=customer_support", "--ignore-missing-runs").ret == 0
    assert holds(project.metrics(), before | {"timestamp": project.metrics()["timestamp"]})

    project.serve(Model())
    assert (
        project.pytest(domain="customer_support", data="data", num_runs=1, agent_class="BM25MemoryAgent").ret
        == 0
    )
    assert project.metrics()["learning"]["learnings_digest"] == before["learning"]["learnings_digest"]


def test_a_learning_run_is_verified_and_resumed_on_its_learnings(project, sample):
    shutil.copytree(sample, "outputs")
    write_data(project.path / "data", test=3)
    project.write(
        "data/datasets/train_task_trajectories/customer_support/4-cancel_order.json", TRAIN_TRAJECTORY
    )
    before = project.trajectories()
    assert project.statebench("verify", "outputs/customer_support", "--data=data").ret == 0
    project.serve(Model())
    project.pytest(
        domain="customer_support", data="data", num_runs=1, agent_class="BM25MemoryAgent", resume=True
    )
    after = project.trajectories()
    assert [result["started_at"] for result in after[:2]] == [result["started_at"] for result in before[:2]]
    assert (before[2]["verdict"], after[2]["verdict"]) == ("void", "pass")
    assert project.statebench("verify", "outputs/customer_support", "--data=data").ret == 0
