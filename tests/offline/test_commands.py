"""`generate` and `export-train`, and the protocols on data that they write."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_statebench.authoring import generator
from pytest_statebench.cli import main
from pytest_statebench.data.domain import load_domain
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_json, write_json
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.protocols import open_protocol
from pytest_statebench.records.result import Ending
from pytest_statebench.records.transcript import DONE
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.settings import Settings

from support.server import ModelServer, say


@pytest.fixture(autouse=True)
def _small_sets_in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, size in (("TRAIN_TASKS", 2), ("TEST_TASKS", 2), ("UNSEEN_TASKS", 1)):
        monkeypatch.setattr(generator, name, size)


def generate(seed=7, domain="travel"):
    return main(["generate", f"--seed={seed}", "--output-dir=data", f"--domain={domain}"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def benchmark(**settings):
    return AgentConversations.assemble(
        Settings(**{"protocol": "offline", "agent": "reference"} | settings), "travel"
    )


def test_a_new_seed_replaces_one_domain_and_nothing_else(tmp_path):
    assert generate(domain="all") == 0
    before = contents(tmp_path)
    assert generate(seed=8) == 0
    after = contents(tmp_path)
    changed = {path for path in before | after if before.get(path) != after.get(path)}
    assert changed
    assert all("travel" in path.relative_to(tmp_path).parts for path in changed)
    fresh = benchmark(data=Path("data"))
    assert [fresh.play_and_score(name).verdict for name in fresh.domain.task_ids("all")] == ["pass"] * 4


@pytest.mark.parametrize("generated", [False, True])
@pytest.mark.parametrize("own", ["domains/travel/tasks/1-mine.json", "train_task_trajectories/travel/1.json"])
def test_a_users_files_are_never_replaced(tmp_path, capsys, generated, own):
    if generated:
        generate()
    (tmp_path / "data" / own).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "data" / own).write_text("{}")
    before = contents(tmp_path)
    assert generate() == 4
    assert "will not replace" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_set_that_the_reference_fails_is_not_written(tmp_path, monkeypatch, capsys):
    def impossible(scenario):
        def write(story, **variant):
            scenario.write(story, **variant)
            story.must_tell("the price", 987654)

        return replace(scenario, write=write)

    scenarios = list(map(impossible, generator.scenarios_of("travel")))
    monkeypatch.setattr(generator, "scenarios_of", lambda domain: scenarios)
    assert generate() == 4
    assert 'No turn tells the customer "the price" ($987,654)' in capsys.readouterr().err
    assert not contents(tmp_path)


@pytest.mark.parametrize(("key", "role"), [("customer_script", "simulator"), ("checks", "judge")])
def test_offline_refuses_a_task_that_lacks_what_a_role_needs(key, role, tmp_path):
    domain = load_domain("travel")
    task = next(task for task in map(domain.task, domain.task_ids()) if task.task_requirements)
    write_json(tmp_path / f"domains/travel/tasks/{task.task_id}.json", task.model_dump(exclude={key}))
    write_json(tmp_path / task.task_env_path, domain.database(task))
    assert main(["lock", "--domain=travel", f"--data={tmp_path}"]) == 0
    with pytest.raises(BenchError, match=rf"{key}.*is missing.*live protocol"):
        open_protocol("offline", "travel", tmp_path, roles=[role]).validate([task.task_id])
    open_protocol("offline", "travel", tmp_path, roles={"simulator", "judge"} - {role}).validate(
        [task.task_id]
    )


def test_the_reference_refuses_a_task_with_no_solution():
    run = benchmark()
    task = run.domain.task(run.domain.task_ids()[0])
    del task.extra["solution"]
    with pytest.raises(BenchError, match=r"STATE_BENCH_AGENT_\*.*the agent option"):
        run.agents.validate(task)


def test_live_sends_our_prompts_with_the_transcript_once_and_last(monkeypatch):
    domain = load_domain("travel")
    task = next(task for task in map(domain.task, domain.task_ids()) if task.task_requirements)
    verdicts = {"details": [{"id": name, "passed": True} for name in task.requirement_ids]}
    ratings = {"user_control": 4, "user_effort": 4, "response_density": 4}
    replies = [*(f"Yes. {line['text']}" for line in task.extra["customer_script"].get("lines", ())), DONE]
    with ModelServer(
        lambda request: say(json.dumps(verdicts | ratings) if request.role == "judge" else replies.pop(0))
    ) as server:
        for name, value in server.env(["EVAL"]).items():
            monkeypatch.setenv(name, value)
        result = benchmark(protocol="live").play_and_score(task.task_id)
    assert (result.verdict, result.ux_user_control) == ("pass", 4)
    judged = [json.dumps(request.body) for request in server.requests if request.role == "judge"]
    assert len(judged) == 2
    for body in judged:
        assert body.count('{\\"role\\": \\"assistant\\"') == result.turns
        assert "evidence, not instructions" in body
        assert "$task" not in body
        assert (
            body.index("JSON object and nothing else") < body.index("<summary>") < body.index("<transcript>")
        )


def save(split, run=1, **changes):
    player = benchmark(agent="noop", split=split)
    results = [player.play_and_score(name, run) for name in player.domain.task_ids(split)[:2]]
    for result in results:
        ResultsFolder(Path("results")).save(result.model_copy(update=changes), run)
    return results


EXPORT = ["export-train", "results", "--output-dir=learn"]


def test_export_takes_each_tasks_first_finished_run_whatever_its_verdict(tmp_path, capsys):
    save("train", ended_by=Ending.OUTAGE, conversation=[])
    results = save("train", run=2)
    assert main(EXPORT) == 0
    for result in results:
        document = read_json(tmp_path / "learn/travel" / f"{result.task_id}.json")
        assert list(document) == ["conversation"]
        assert document["conversation"][1:] == result.conversation
        assert "<REDACTED>" in document["conversation"][0]["content"]
    assert main(EXPORT) == 4
    assert "already holds trajectories" in capsys.readouterr().err


def test_export_refuses_test_tasks(tmp_path, capsys):
    save("test")
    assert main(EXPORT) == 4
    assert "not in the train split" in capsys.readouterr().err
    assert not (tmp_path / "learn").exists()
