"""`statebench learn`, and how a run finds what it wrote."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

SHELF = Path("outputs/learnings/travel/Mine")
COMMAND = "`statebench learn --domain travel --data data --agent-class Mine`"

AGENT = """
    import json
    from pathlib import Path
    from pytest_statebench import BaseAgent

    class Base(BaseAgent):
        def __init__(self, *args, runtime_context, learnings_path, **kwargs):
            assert runtime_context.config == {{"learnings_path": str(learnings_path)}}
            self.path = learnings_path

        def generate_next_turn(self, **kwargs):
            return {{"text": str(self.path)}}

    class Mine(Base):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)

        @staticmethod
        def build_learnings(train, output):
            {}
"""
A_FILE = "output.write_text(json.dumps({f.stem: list(json.loads(f.read_bytes())) for f in train.iterdir()}))"
A_FOLDER = "(output / 'deep').mkdir(parents=True); (output / 'deep/index').write_bytes(b'1')"


@pytest.fixture
def agent(project):
    def agent(builder=A_FILE):
        project.write("agents/mine.py", AGENT.format(builder))

    agent()
    return agent


def refusal(result):
    assert result.ret == 4
    return result.stderr.str()


def played(project):
    """What the agent said, and the digest that the run recorded."""
    (saved,) = project.trajectories("outputs/travel")
    return saved["conversation"][1]["content"], saved["provenance"]["setup"]["learnings_digest"]


def test_only_the_train_splits_conversations_are_handed_over(project, domain, agent, learn):
    train, folder = domain.task_ids("train"), domain.folder.train_trajectories
    with_answers = {"conversation": [{"role": "user", "content": "Café"}], "task_summary": "The answer."}
    for task_id in (train[0], *domain.task_ids("test")):
        project.write(folder / f"{task_id}.json", "\ufeff" + json.dumps(with_answers))
    (folder / f"{train[1]}.json").unlink()

    learn("Mine").stdout.fnmatch_lines(["travel: learned from 7 of 8 train tasks; wrote *learnings*"])
    assert project.json(SHELF / "learnings") == {name: ["conversation"] for name in train if name != train[1]}


@pytest.mark.parametrize("builder", [A_FILE, A_FOLDER], ids=["file", "folder"])
def test_a_run_finds_the_artifact_until_it_is_edited(project, agent, learn, run, builder):
    agent(builder)
    learn("Mine")
    run("Mine")
    artifact = project.path / SHELF / "learnings"
    assert played(project) == (str(artifact), project.json(SHELF / "learned.json")["learnings_digest"])

    project.write(artifact / "deep/index" if artifact.is_dir() else artifact, "2")
    assert f"has been edited since it was learned; run {COMMAND}" in refusal(run("Mine"))


def test_a_missing_artifact_names_the_command(agent, run):
    assert f"Mine has no learnings for travel in {SHELF}; run {COMMAND}" in refusal(run("Mine"))


def test_an_artifact_from_other_data_is_used_only_when_named(project, agent, learn, run):
    project.statebench("learn", "--domain=travel", "--agent-class=Mine")
    message = refusal(run("Mine"))
    assert "was learned from other data than this run's (the bundled data" in message
    assert COMMAND in message

    run("Mine", learnings=SHELF)
    artifact = project.path / SHELF / "learnings"
    assert played(project) == (str(artifact), hashlib.sha256(artifact.read_bytes()).hexdigest())


def test_the_data_folder_may_move(project, agent, learn, run):
    learn("Mine")
    shutil.move("data", "elsewhere")
    assert run("Mine", data="elsewhere").ret == 1


def test_an_exported_train_run_can_be_learned_from(project, domain, agent, learn, run):
    task_id = domain.task_ids("train")[0]
    run("reference", split="train", tasks=task_id, output_dir="played")
    assert project.statebench("export-train", "played", "--output-dir=exported").ret == 0
    assert learn("Mine", "--trajectories=exported").ret == 0
    assert list(project.json(SHELF / "learnings")) == [task_id]
    assert project.json(SHELF / "learned.json")["trajectories"] == "exported"
    assert run("Mine").ret == 1


@pytest.mark.parametrize(
    ("builder", "message"),
    [
        ("output.write_text('half'); 1 / 0", "ZeroDivisionError"),
        ("output.with_suffix('.json').write_text('{}')", "wrote nothing at its output_path"),
        ("output.mkdir()", "wrote nothing at its output_path"),
    ],
)
def test_a_failure_leaves_the_earlier_artifact_and_nothing_else(project, agent, learn, builder, message):
    def everything():
        return {path: path.is_file() and path.read_bytes() for path in Path("outputs").rglob("*")}

    learn("Mine")
    before = everything()
    project.write("broken.py", AGENT.format(builder))
    assert message in refusal(learn("broken:Mine"))
    assert everything() == before


def test_learning_again_keeps_the_earlier_artifact(agent, learn):
    learn("Mine")
    learn("Mine").stdout.fnmatch_lines(["*moved the earlier learnings to*"])
    assert len(list(SHELF.parent.glob(".history/Mine-*/learnings"))) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["EmptyMemoryAgent"], "give it a static method build_learnings"),
        (["Mine", "--trajectories=nowhere"], "nowhere has no trajectory of a travel train task"),
    ],
)
def test_learn_names_what_is_missing(agent, learn, arguments, message):
    assert message in refusal(learn(*arguments))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Base", {}, "Base needs a learnings_path; name one with --statebench-learnings"),
        ("Base", {"learnings": "nowhere"}, "cannot read the learnings nowhere"),
        ("EmptyMemoryAgent", {"learnings": "data"}, "EmptyMemoryAgent would ignore the learnings data"),
        ("noop", {"learnings": "data"}, "the noop agent uses no learnings"),
    ],
)
def test_learnings_are_never_dropped_in_silence(agent, run, name, options, message):
    assert message in refusal(run(name, **options))


@pytest.mark.parametrize(
    "members",
    ["def build_learnings(train, output): pass", "def __init__(self, learnings_path='own.json'): pass"],
)
def test_an_agent_that_manages_its_own_artifact_runs_without_ours(project, run, members):
    source = f"""
        from pytest_statebench import BaseAgent

        class Own(BaseAgent):
            {members}
            def generate_next_turn(self, **kwargs): return {{"text": "Hello."}}
    """
    project.write("agents/own.py", source)
    run("Own")
    assert played(project) == ("Hello.", None)
