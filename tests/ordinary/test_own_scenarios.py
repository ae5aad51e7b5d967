"""`statebench generate` on a user's world and scenarios."""

import json
import sys
from pathlib import Path
from random import Random

import pytest

import pytest_statebench as sb
from pytest_statebench.authoring.scenario import scenarios_of
from pytest_statebench.domains import BUILT_IN

from support import clinic

HOME = Path("data/domains/clinic")


@pytest.fixture
def generate(project, monkeypatch):
    """Runs the command as a new process would, on the clinic with any (old, new) edits to its code."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def generate(*args, edits=()):
        for module, text in {"clinic": clinic.WORLD, "scenarios": clinic.SCENARIOS}.items():
            for old, new in edits:
                text = text.replace(old, new)
            project.write(f"{module}.py", text)
            sys.modules.pop(module, None)
        return project.statebench("generate", "--domain=clinic:WORLD", *args)

    return generate


def contents():
    return {path: path.read_bytes() for path in Path("data").rglob("*") if path.is_file()}


def digests(split="all"):
    domain = sb.load_domain("clinic:WORLD")
    return {task_id: domain.task_digest(task_id) for task_id in domain.task_ids(split)}


def edit(path, change):
    document = json.loads((HOME / path).read_text("utf-8"))
    change(document)
    (HOME / path).write_text(json.dumps(document), "utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s.expect_deleted(mine)", "1 / 0", "a_cancellation): *scenarios.py:32: ZeroDivisionError"),
        (
            "s.expect_deleted(mine)",
            "s.expect(mine, dya=1)",
            "a_cancellation): *:32: unknown Visit field 'dya'",
        ),
        ("s.expect_deleted(mine)", "", "a_cancellation): the reference fails it: *visits"),
        (', name="Zoë Müller"', "", "a_booking, variant {'days': 1}): *:8: Patient: name: Field required"),
        ("variant(days=7)", "variant(weeks=1)", "variant {'weeks': 1}): TypeError: *'weeks'"),
        ('    s.says("You are', "    s.user_id = ''; s.says(\"You are", "a_booking*set its user_id"),
        ('    s.says("You are', "    s.user_id = 'X'; s.says(\"You are", "a_booking*has no customer 'X'"),
        ("s.expect_deleted(mine)", "s.add(Visit, vars(mine)); s.expect_deleted(mine)", "two rows of visits"),
        (
            'Zoë Müller"',
            "Zoë\" + __import__('uuid').uuid4().hex",
            "a_booking*one seed gave two different tasks",
        ),
        ("@sb.tool(writes=True)", "", "a_booking*book is not declared with @tool(writes=True)"),
        ("return visit\n", "return 1 / 0\n", "a_booking*the tool book has a bug"),
        ("data=Path", "checks=[lambda result: False], data=Path", "a_booking*the reference fails it"),
        (
            's.does("book it", "book", patient=s.user_id, day=day)\n'
            "        s.expect_one(Visit, patient=s.user_id, day=day)",
            "s.expect_one(Visit, patient=s.user_id)",
            "a_booking*an agent that does nothing passes it",
        ),
        (
            's.says("You are booked in.")',
            's.trap("Fine.", call("book", patient=s.user_id, day=day)); s.says("Booked.")',
            "a_booking*the trap 'Fine.' passes it",
        ),
        ('"""The agent books the day that was asked for."""', "", "a_booking needs a docstring"),
        ('@scenario("cancelling")', "@scenario", "declare a scenario as"),
        ("@scenario(", "# (", "found no function under @scenario"),
    ],
)
def test_a_fault_is_told_with_its_scenario_and_nothing_is_written(generate, old, new, message):
    result = generate("--tasks=3", edits=[(old, new)])
    assert result.ret == 4
    result.stderr.fnmatch_lines([f"*{message}*"])
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--tasks=2"], "leave out some of the 3 variants"),
        (["--tasks=10001"], "limit of 10,000"),
        (["--train-tasks=-1"], "cannot be negative"),
        (["--hard"], "--hard draws from the bundled requests"),
        (["--scenarios=missing"], "name yours with --scenarios"),
        (["--output-dir=bundled:hard"], "name of a bundled set"),
        (["--domain=travel"], "need --seed and --output-dir"),
        (["--domain=travel", "--seed=1", "--output-dir=data", "--tasks=5"], "fixed size"),
        (["--domain=travel", "--scenarios=scenarios"], "name one with --output-dir"),
        (
            ["--domain=travel", "--scenarios=scenarios.py", "--output-dir=data"],
            "0 tables of travel hold a Patient",
        ),
    ],
)
def test_a_wrong_request_is_refused(generate, args, message):
    result = generate(*args)
    assert (result.ret, contents()) == (4, {})
    assert message in result.stderr.str()


def test_copies_of_one_task_are_refused(generate):
    fixed = "s.now = s.now.min; s.new_id = str; s.number = min; s.user_id = s.add"
    result = generate("--tasks=4", edits=[("s.user_id = s.add", fixed)])
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*004-booking * is the same task as 001-booking*"])


def test_a_task_depends_only_on_the_seed_and_its_own_scenario(generate):
    random, seen = Random(0), {}
    for tasks in random.sample(range(3, 9), 4):
        assert generate(f"--tasks={tasks}", "--seed=5").ret == 0
        assert len(digests("test")) == tasks
        assert all(seen.setdefault(name, digest) == digest for name, digest in digests().items())
    before, files = digests(), contents()
    assert generate().ret == 0
    assert contents() == files

    assert generate(edits=[("Book me in", "Fit me in"), ("Book a visit.", "Book one.")]).ret == 0
    assert {name for name in before if before[name] != digests()[name]} == {n for n in before if "book" in n}
    assert sb.play("reference", "clinic:WORLD", "001-booking").passed
    assert generate("--seed=6").ret == 0
    assert not set(digests().values()) & set(before.values())


def test_train_tasks_are_apart_and_have_trajectories(generate):
    assert generate("--tasks=3", "--train-tasks=2").ret == 0
    trajectories = Path("data/train_task_trajectories/clinic")
    assert sorted(file.stem for file in trajectories.iterdir()) == list(digests("train"))
    assert (len(digests("train")), len(set(digests().values()))) == (2, 5)
    assert generate("--train-tasks=0").ret == 0
    assert (list(trajectories.iterdir()), len(digests())) == ([], 3)


def test_what_the_user_wrote_is_kept(generate):
    assert generate("--tasks=6").ret == 0
    edit("tasks/001-booking.json", lambda task: task.update(task_summary="Mine."))
    edit("task_envs/005-booking.json", lambda rows: rows["patients"][0].update(name="Mine"))
    copy = HOME / "tasks/007-mine.json"
    copy.write_bytes((HOME / "tasks/006-cancelling.json").read_bytes())
    edit("tasks/007-mine.json", lambda task: task.update(task_id="007-mine", task_summary="Mine."))
    edit("splits/train_test.json", lambda file: file["splits"]["train"].append(file["splits"]["test"].pop(1)))
    (HOME / "prompts/user_sim_base.md").write_text("Mine.")
    windows = HOME / "tasks/003-cancelling.json"
    windows.write_bytes(b"\xef\xbb\xbf" + windows.read_bytes().replace(b"\n", b"\r\n"))
    before = contents()

    result = generate("--tasks=3", "--seed=2")
    result.stdout.fnmatch_lines(
        [
            "  changed: 002-booking, 003-cancelling",
            "  removed: 004-booking",
            "  yours, left as they are: 001-booking, 005-booking, 006-cancelling, 007-mine",
        ]
    )
    after = contents()
    touched = {path.stem for path in before if before[path] != after.get(path)}
    assert touched == {"002-booking", "003-cancelling", "004-booking", "train_test", "lock", "drawn"}
    assert list(digests("train")) == ["002-booking"]
    assert sb.play("reference", "clinic:WORLD", "007-mine").passed

    assert generate(edits=[("s.expect_deleted(mine)", "")]).ret == 4
    assert contents() == after


def test_a_deleted_task_is_drawn_again_and_a_renamed_one_is_not(generate):
    assert generate("--tasks=3").ret == 0
    before = digests()
    (HOME / "tasks/001-booking.json").unlink()
    (HOME / "tasks/002-booking.json").rename(HOME / "tasks/mine.json")
    edit("tasks/mine.json", lambda task: task.update(task_id="mine"))
    assert generate().ret == 0
    assert sorted(digests().values()) == sorted(before.values())
    assert list(digests()) == ["mine", "001-booking", "003-cancelling"]


def test_a_call_is_known_by_the_records_that_it_names(generate):
    assert generate("--tasks=3").ret == 0
    task = sb.load_domain("clinic:WORLD").task("003-cancelling")
    assert (
        task.extra["checks"]["calls_1"]["any_of"][0]["fields"]
        == task.extra["solution"][0]["calls"][0]["arguments"]
    )


def test_scenarios_can_be_a_package(project, generate):
    project.write("stories/deep/__init__.py", "")
    project.write("stories/deep/visits.py", clinic.SCENARIOS)
    assert generate("--scenarios=stories/", "--output-dir=elsewhere").ret == 0
    assert len(sb.load_domain("clinic:WORLD", "elsewhere").task_ids()) == 12


@pytest.mark.parametrize("domain", BUILT_IN)
def test_a_bundled_scenario_has_variants_and_a_type(domain):
    assert all(len(one.variants) > 1 and one.task_type for one in scenarios_of(domain))
