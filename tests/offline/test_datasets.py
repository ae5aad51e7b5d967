"""The committed tasks. After editing a scenario: statebench generate --seed 1 --output-dir datasets"""

import json

import pytest

from pytest_statebench.authoring.generator import generate
from pytest_statebench.data.domain import BUNDLED_DATA, load_domain
from pytest_statebench.domains import BUILT_IN
from pytest_statebench.files import read_json
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.records.transcript import calls_in
from pytest_statebench.settings import Settings

from support.rehearsal import bundled_seed

pytestmark = pytest.mark.parametrize("domain", BUILT_IN)


def files(root, domain):
    paths = root.glob(f"*/{domain}/**/*.*")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def benchmark(domain, agent):
    return AgentConversations.assemble(Settings(protocol="offline", agent=agent), domain)


def test_the_set_regenerates_byte_for_byte(domain, tmp_path):
    """Generating also has the reference pass every task, through the real benchmark."""
    generate([domain], bundled_seed(domain), tmp_path)
    fresh, committed = files(tmp_path, domain), files(BUNDLED_DATA, domain)
    assert len(fresh) > 400
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale[:5], __doc__


def test_the_splits(domain):
    tasks = load_domain(domain)
    train, test = ([tasks.task(name) for name in tasks.task_ids(split)] for split in ("train", "test"))
    assert (len(train), len(test), len(tasks.task_ids("all"))) == (100, 50, 150)
    assert len({json.dumps([task.opening_message, tasks.database(task)]) for task in train + test}) == 150
    seen = {task.extra["scenario"] for task in train}
    assert sum(task.extra["scenario"] not in seen for task in test) >= 10


def test_ids_are_numbered_and_none_is_part_of_another(domain):
    ids = load_domain(domain).task_ids("all")
    assert [int(name.partition("-")[0]) for name in ids] == list(range(1, 151))
    assert not [(one, other) for one in ids for other in ids if one != other and one in other]


def test_train_trajectories_are_unlabelled_and_replay(domain):
    tasks = load_domain(domain)
    paths = sorted(tasks.folder.train_trajectories.iterdir())
    assert [path.stem for path in paths] == tasks.task_ids("train")
    for path in paths[::10]:
        task, document = tasks.task(path.stem), read_json(path)
        assert list(document) == ["conversation"]
        system, *transcript = document["conversation"]
        assert system["role"] == "system"
        assert "<REDACTED>" in system["content"]
        assert task.now[:10] not in system["content"]
        env = tasks.environment(task)
        assert all(
            env.call(call["name"], call["arguments"]) == call["result"] for call in calls_in(transcript)
        )


@pytest.mark.parametrize(("agent", "verdict"), [("reference", "pass"), ("noop", "fail")])
def test_two_runs_are_identical_apart_from_times(domain, agent, verdict):
    first, second = benchmark(domain, agent), benchmark(domain, agent)
    for task in map(first.domain.task, first.domain.task_ids()[:4]):
        one, other = (
            run.play_and_score(task.task_id).model_dump(exclude={"started_at", "duration_seconds"})
            for run in (first, second)
        )
        assert one == other
        assert (one["verdict"], one["ended_by"], one["ux_score"]) == (verdict, "customer_done", None)
        assert (one["simulator_model"], one["judge_model"]) == ("scripted", "rules")
