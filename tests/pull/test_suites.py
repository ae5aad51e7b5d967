import json
from pathlib import Path

import pytest

import pytest_statebench as sb


def task(task_id="a", kind="reach_target", **spec):
    return {"id": task_id, "env": {"kind": kind, "spec": spec}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "must be a JSON object"),
        ({}, "tasks: Field required"),
        ({"tasks": []}, "tasks: List should have at least 1"),
        ({"tasks": [task()], "control": "push"}, "control: Input should be 'pull'"),
        ({"tasks": [task("a"), task(" A")]}, "tasks: the id 'A' is used more than once"),
        ({"tasks": [{"id": "a"}]}, "tasks.0.env: Field required"),
        ({"tasks": [{"id": "a", "env": {"kind": "reach_target", "specs": {}}}]}, "did you mean spec?"),
        ({"tasks": [task() | {"stepcap": 3}]}, "tasks.0: stepcap is not a known key; did you mean step_cap?"),
        ({"tasks": [task(), task("b", target="far")]}, "tasks.1.env.spec: target: Input should be"),
        ({"tasks": [task(max_steps=0)]}, "max_steps: Input should be greater"),
        ({"tasks": [task(max_step=3)]}, "max_step: Extra inputs"),
        ({"tasks": [task(kind="guess_number", low=50, high=60)]}, "secret is 36, but must lie between"),
        ({"tasks": [task(kind="http", url="file:///tmp/x")]}, "url: must be a server's address"),
        ({"tasks": [task(kind="http", url="http://me:pw@127.0.0.1")]}, "url: must have no user name"),
        ({"tasks": [task(kind="openenv", url="http://127.0.0.1")]}, "reward_threshold: Field required"),
        ({"tasks": [task(kind="statebench", domain="travel", task="nope")]}, "unknown travel task 'nope'"),
        *(
            ({"tasks": [task(bad)]}, "tasks.0.id")
            for bad in ("", "../a", "a/b", "a\\b", ".a", "a\nb", "é" * 101)
        ),
    ],
)
def test_a_malformed_suite_names_the_file_and_the_field(content, message):
    Path("mine.json").write_text(json.dumps(content))
    with pytest.raises(sb.BenchError, match=r"^mine\.json") as refusal:
        sb.run_bench("mine.json", "reference")
    assert message in str(refusal.value)


def test_a_suite_as_editors_save_it_with_ordinary_ids():
    ids = ["café au lait", "v1.2 (hard) [x]", 7]
    suite = {
        "name": "Mine",
        "version": 2,
        "kind": "any",
        "tasks": [task(i) | {"modality": "rl"} for i in ids],
    }
    text = json.dumps(suite, indent=1, ensure_ascii=False)
    Path("mine.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    result = sb.run_bench(Path("mine.json"), "reference", output_dir="out")
    assert (result["dataset_name"], result["dataset_version"]) == ("Mine", "2")
    assert {path.stem for path in Path("out/run1").iterdir()} == set(map(str, ids))


def test_the_users_file_comes_before_the_bundled_one():
    Path("pull_starter.json").write_text(json.dumps({"tasks": [task()]}))
    assert sb.run_bench("pull_starter.json", "noop")["aggregate"]["count"] == 1


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ("pull_starter", {"control_mode": "push"}, "control_mode='pull'"),
        ({"tasks": [task()]}, {"control_mode": "artifact_in"}, "control_mode='pull'"),
        ("pull_starter", {"control_mode": "shove"}, "unknown control_mode"),
        ("elsewhere/pull_starter.json", {}, "does not exist; name a file, or one of: pull_starter"),
        ("pull_starter", {"tasks": "nope"}, "unknown task 'nope'"),
        ("pull_starter", {"split": "test"}, "has no splits"),
        ("pull_starter", {"num_runs": 0}, "num-runs=0"),
        ("pull_starter", {"max_void": 1}, "unknown option 'max_void'"),
        ("pull_starter", {"evidence_class": "real"}, "unknown evidence_class"),
        ("pull_starter", {"submission": "saved"}, "goes with control_mode='artifact_in'"),
    ],
)
def test_a_bad_call_is_refused(suite, options, message):
    with pytest.raises(sb.BenchError, match=message):
        sb.run_bench(suite, "reference", **options)


LONG = "9" * 5000


@pytest.mark.parametrize(
    ("suite", "agent"),
    [("long.json", "noop"), ("pull_starter", f'{{"type": {LONG}}}')],
    ids=["suite", "agent"],
)
def test_a_number_of_5000_digits_is_refused(project, suite, agent):
    project.write("long.json", json.dumps({"tasks": [task(target=0)]}).replace("0", LONG))
    run = project.statebench("bench", suite, "--agent", agent)
    assert run.ret == 4
    run.stderr.fnmatch_lines(["ERROR: * holds a number of more than 4,300 digits*"])


def test_every_export_loads():
    assert [name for name in sb.__all__ if getattr(sb, name).__name__ != name] == []
