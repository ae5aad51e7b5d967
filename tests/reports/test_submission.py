"""Archives, official runs, and files that STATE-Bench itself wrote."""

import os
import shutil
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.audit import archives
from pytest_statebench.data import fingerprints
from pytest_statebench.data.lock import check_lock
from pytest_statebench.episodes.verdicts import with_verdict
from pytest_statebench.files import read_json, write_json
from pytest_statebench.records.transcript import EfficiencyMetrics, calls_in
from pytest_statebench.records.usage import ModelCall, Spend
from pytest_statebench.results.store import ResultsFolder

from support.page import unpacked
from support.saved import DOMAIN, as_theirs, edit, in_their_layout, play, saying
from support.shared import CONFORMANCE, OFFICIAL, needs_shared

HOME = Path("outputs", DOMAIN)


@pytest.fixture
def official(project, tasks, monkeypatch):
    """What the official protocol leaves of five runs, on a one-task checkout that counts as the release."""
    root = in_their_layout(Path("checkout"), tasks[:1])
    groups = fingerprints.data_groups(DOMAIN) | fingerprints.code_groups(DOMAIN)
    released = {group: fingerprints.fingerprint(root, files) for group, files in groups.items()}
    monkeypatch.setattr(fingerprints, "RELEASED", released)
    folder = play(HOME, tasks[:1], runs=5, data=root, split="test")
    lock = check_lock(sb.load_domain(DOMAIN, root), with_code=True)
    setup = {"protocol": "official", "lock_digest": lock.digest, "judge_reasoning_effort": "high"}
    for slot in folder.slots():
        result = folder.read(slot)
        update = {
            "provenance": result.provenance.model_copy(
                update={"setup": result.provenance.setup.model_copy(update=setup)}
            ),
            "usage": dict.fromkeys(("simulator", "judge"), Spend(calls=[ModelCall(model="gpt-5.4")])),
            **dict.fromkeys(("ux_user_control", "ux_user_effort", "ux_response_density"), 4),
        }
        folder.save(with_verdict(result.model_copy(update=update)), slot.run)
    project.statebench("metrics", "--results-dir", HOME)
    return folder


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_an_official_run_is_packed_in_the_submission_layout_and_verifies_without_the_code(
    project, official, tasks
):
    official.back_up(official.slots())
    project.write(HOME / ".env", "KEY=1")
    project.write(HOME / "run1/notes.txt", "mine")
    assert project.statebench("report", HOME).ret == 0
    run = project.statebench("package", "--data=checkout")
    run.stdout.fnmatch_lines(
        ["  official", "wrote outputs.zip: 6 files", "a complete entry also has travel*"]
    )
    assert list(contents("outputs.zip")) == [
        *(f"outputs/{DOMAIN}/run{number}/{tasks[0].task_id}.json" for number in range(1, 6)),
        f"outputs/{DOMAIN}/metrics.json",
    ]
    for file in Path("checkout").rglob("*.py"):
        file.unlink()
    run = project.statebench("verify", "outputs.zip", "--data=checkout")
    assert run.ret == 0
    run.stdout.fnmatch_lines(
        [f"{HOME}: verified", "  complete", "  official", "*wording*", "*judges' opinions*"]
    )


def test_an_edited_checkout_cannot_pass_for_the_release(project, official):
    fingerprints.RELEASED["core"] = "of other code"
    run = project.statebench("verify", HOME, "--data=checkout")
    run.stdout.fnmatch_lines(["*.json: provenance.not_pristine leaves out core"])


def test_official_runs_must_be_numbered_from_one(project, official):
    Path(HOME, "run1").rename(HOME / "run6")
    edit(next(HOME.glob("run6/*")), lambda result: result.update(run=6))
    project.statebench("metrics", "--results-dir", HOME)
    project.statebench("package", "--data=checkout").stdout.fnmatch_lines(
        ["*numbered 2, 3, 4, 5, 6, not 1 to 5"]
    )


def test_state_benchs_files_work_given_the_data_and_compare_with_ours(project, official):
    shutil.copytree(HOME, "ours")
    as_theirs(official)
    project.statebench("verify", "outputs").stderr.fnmatch_lines(["ERROR: *STATE-Bench's data; name a copy*"])
    project.statebench("verify", "outputs", "--data=checkout").stdout.fnmatch_lines(
        ["*: verified", "*unofficial*"]
    )
    assert project.statebench("report", "outputs", "ours", "--data=checkout").ret == 0
    project.statebench("compare", "outputs", "ours", "--data=checkout").stdout.fnmatch_lines(
        ["no task flipped"]
    )
    shutil.rmtree(HOME / "per_task_metrics")
    shutil.rmtree(HOME / "run1")
    project.statebench("verify", HOME, "--data=checkout").stdout.fnmatch_lines(["*run1*.json: is missing"])


def test_package_refuses_an_unofficial_run_with_the_reasons_unless_told(project, results):
    run = project.statebench("package")
    assert (run.ret, Path("outputs.zip").exists()) == (1, False)
    run.stdout.fnmatch_lines(["nothing was packed*", "*: the protocol is offline*", "*: 2 run(s), not 5"])
    assert project.statebench("package", results.path, "--allow-unofficial", "--output=sent/a.zip").ret == 0
    assert project.statebench("verify", "sent/a.zip").ret == 0


def test_package_never_packs_what_does_not_verify(project, results):
    results.file(results.slots()[0]).unlink()
    assert project.statebench("package", "--allow-unofficial").ret == 1
    assert not Path("outputs.zip").exists()


def test_package_refuses_two_runs_of_one_domain(project, results):
    shutil.copytree(results.path, "outputs/again")
    project.statebench("package", "--allow-unofficial").stderr.fnmatch_lines(["*more than one folder holds*"])


def test_package_takes_only_domains_that_were_run_alike(project):
    agent = "from pytest_statebench import *\nclass Mine(BaseAgent):\n    def act(self, conversation): return 1 / {}"
    project.write("agents/mine.py", agent.format(0))

    def package(domain="travel", **options):
        options = {"agent_class": "Mine", "num_runs": 1, "protocol": "offline", "split": "test"} | options
        project.pytest(domain=domain, tasks=sb.load_domain(domain).task_ids(options["split"])[0], **options)
        Path("outputs.zip").unlink(missing_ok=True)
        run = project.statebench("package", "--allow-unofficial")
        assert Path("outputs.zip").exists() == (run.ret == 0)
        return run

    package(DOMAIN)
    assert package().ret == 0
    other = package(agent_class="noop", agent_model_name="big", num_runs=2, split="train")
    assert other.ret == 1
    other.stdout.fnmatch_lines_random(
        [
            "nothing was packed: the domains are not one submission*",
            "  agent: Mine in customer_support, noop in travel",
            "  declared model: *big* in travel",
            "  runs: 1 in customer_support, 2 in travel",
            "  split: test in customer_support, train in travel",
        ]
    )
    project.write("agents/mine.py", agent.format("0.0"))
    package().stdout.fnmatch_lines(["  agent digest: *"])


def test_package_takes_learnings_that_differ_by_domain_but_not_two_tracks(project):
    def learned(domain, digest):
        for file in Path("outputs", domain).glob("run1/*"):
            edit(file, lambda result: result["provenance"]["setup"].update(learnings_digest=digest))
        project.statebench("metrics", "--domain", domain)
        return project.statebench("package", "--allow-unofficial")

    for domain in (DOMAIN, "travel"):
        project.pytest(domain=domain, tasks=sb.load_domain(domain).task_ids()[0], num_runs=1)
    learned("travel", "1").stdout.fnmatch_lines(["  track: main in customer_support, learning in travel"])
    assert learned(DOMAIN, "2").ret == 0


@pytest.fixture
def partial(project, tasks):
    """As STATE-Bench leaves three runs of two of four tasks, one of them a train task, less one episode."""
    root = in_their_layout(Path("checkout"), tasks[:4])
    ids = [task.task_id for task in tasks[:4]]
    write_json(next(root.rglob("train_test.json")), {"splits": {"train": ids[:1], "test": ids[1:]}})
    folder = play(HOME, tasks[:2], runs=3, data=root, agents={(1, 1): saying("No.")})
    folder.file(folder.slots()[-1]).unlink()
    project.statebench("metrics", "--results-dir", HOME, "--split=all", "--ignore-missing-runs")
    as_theirs(folder)
    return folder


def verify_theirs(project):
    return project.statebench("verify", HOME, "--data=checkout")


def test_state_benchs_partial_run_verifies_with_or_without_its_per_task_files(project, partial):
    verified = ["*: verified", "*split all*5 episodes*", "  partial*"]
    verify_theirs(project).stdout.fnmatch_lines(verified)
    shutil.rmtree(HOME / "per_task_metrics")
    verify_theirs(project).stdout.fnmatch_lines(verified)
    Path(HOME, "run3").rename(HOME / "run5")  # It counts the run folders that it finds.
    verify_theirs(project).stdout.fnmatch_lines(verified)


def test_state_bench_counts_a_run_with_no_verdict_as_zero(project, partial):
    shutil.rmtree(HOME / "per_task_metrics")
    (HOME / "run4").mkdir()
    figures = {"pass@1": 0.62, "pass@1_std_dev": 0.41, "pass^4": 0.0}  # Of 0.5, 1, 1 and 0.
    metrics = {f"task_completion_{name}": value for name, value in figures.items()}
    metrics |= {"mean_ux_score": 0.0, "mean_cost_usd": 0.0}
    edit(HOME / "metrics.json", lambda file: file.update(num_runs=4, metrics=metrics))
    assert verify_theirs(project).ret == 0


@pytest.mark.parametrize(
    ("deleted", "named"),
    [
        (["run1/{}.json"], "run1/{}.json: is missing"),
        (["run1/{}.json", "per_task_metrics/*"], "metrics.json: *pass@1 is 0.83, but should be 1.0"),
        (["*/{}.json"], "metrics.json: *pass@1 is 0.83, but should be *"),
    ],
)
def test_a_failure_taken_out_of_state_benchs_partial_run_is_caught(project, partial, tasks, deleted, named):
    for file in [file for pattern in deleted for file in HOME.glob(pattern.format(tasks[1].task_id))]:
        file.unlink()
    run = verify_theirs(project)
    assert run.ret == 1
    run.stdout.fnmatch_lines([f"{HOME}/{named.format(tasks[1].task_id)}"])


def test_a_raised_score_in_state_benchs_partial_run_is_the_one_file_named(project, partial):
    edit(HOME / "metrics.json", lambda file: file["metrics"].update({"task_completion_pass@1": 0.9}))
    verify_theirs(project).stdout.fnmatch_lines(["*pass@1 is 0.9, but should be 0.83", "*1 file(s) disagree"])


def test_a_number_of_5000_digits_in_a_checkouts_toml_is_refused(project, partial):
    project.write("checkout/pyproject.toml", "size = " + "9" * 5000)
    verify_theirs(project).stderr.fnmatch_lines(["ERROR: *pyproject.toml holds a number of more than*"])


def test_a_key_that_reached_a_file_stays_out_of_the_archive_and_the_report(project, results):
    edit(results.file(results.slots()[0]), lambda result: result.update(notes=["sent sk-dummy-12345"]))
    os.environ["SOME_API_KEY"] = "sk-dummy-12345"
    project.statebench("package", "--allow-unofficial")
    project.statebench("report", "outputs")
    for text in ("".join(contents("outputs.zip").values()), unpacked(Path("outputs/report.html"))):
        assert "sent [redacted]" in text
        assert "sk-dummy" not in text


def entry(name, **attributes):
    info = zipfile.ZipInfo(name)
    for attribute, value in attributes.items():
        setattr(info, attribute, value)
    return info


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([entry("../escaped.json")], "leads outside the archive"),
        ([entry("outputs\\..\\..\\escaped.json")], "leads outside the archive"),
        ([entry("/escaped.json")], "leads outside the archive"),
        ([entry("C:escaped.json")], "leads outside the archive"),
        ([entry("link.json", external_attr=stat.S_IFLNK << 16)], "is a link"),
        ([entry("a.json"), entry("A.json")], "appears twice"),
        ([entry("a.json", compress_type=zipfile.ZIP_BZIP2)], "a method other than deflate"),
        ([entry("a.json"), entry("a.json/b.json")], "cannot unpack"),
        ([entry("a.json")], "holds no results"),
    ],
)
def test_an_unsafe_archive_is_refused(project, entries, message):
    with zipfile.ZipFile("sent.zip", "w") as archive:
        for info in entries:
            archive.writestr(info, "{}")
    run = project.statebench("verify", "sent.zip")
    assert run.ret == 4
    run.stderr.fnmatch_lines([f"ERROR: *{message}*"])
    assert "sent.zip" in run.stderr.str()


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_TOTAL_BYTES", "MAX_FILE_BYTES"])
def test_an_archive_past_a_limit_is_refused(project, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 1)
    with zipfile.ZipFile("sent.zip", "w") as archive:
        archive.writestr("a.json", "{}")
        archive.writestr("b.json", "{}")
    project.statebench("verify", "sent.zip").stderr.fnmatch_lines(["ERROR: sent.zip *than the limit of*"])


def test_a_file_that_is_no_zip_is_refused(project):
    project.write("sent.zip", "text")
    project.statebench("verify", "sent.zip").stderr.fnmatch_lines(["ERROR: sent.zip is not a readable zip*"])


@needs_shared
@pytest.mark.parametrize("name", ["travel", "customer_support", "shopping_assistant"])
def test_state_benchs_tool_results_replay_in_all_but_their_prose(project, name):
    domain = sb.load_domain(name, OFFICIAL)
    lock, folder = check_lock(domain), ResultsFolder(Path(name))
    for task in map(domain.task, domain.task_ids("train")[::2]):
        conversation = read_json(domain.folder.train_trajectories / f"{task.task_id}.json")["conversation"][
            1:
        ]
        env = domain.environment(task)
        for call in calls_in(conversation):
            env.call(call["name"], call["arguments"])
        document = {
            **task.model_dump(include={"task_id", "user_id", "task_summary"}),
            **EfficiencyMetrics.count(conversation).to_dict(),
            "conversation": conversation,
            "evaluation_protocol_id": lock.protocol_id,
            "simulator_prompt_hash": lock.prompt_hashes["user_sim_base.md"],
            "state_diff": env.diff().to_dict(),
        }
        write_json(folder.path / f"run1/{task.task_id}.json", document)
    project.statebench(
        "metrics", "--results-dir", name, "--data", OFFICIAL, "--split=train", "--ignore-missing-runs"
    )
    file = folder.file(folder.slots()[0])
    edit(file, lambda result: calls_in(result["conversation"])[0]["result"].clear())
    run = project.statebench("verify", name, "--data", OFFICIAL)
    run.stdout.fnmatch_lines(
        [f"{file}: call 1 (*): result.* is missing", "*NOT verified: 1 file(s) disagree"]
    )


@needs_shared
def test_state_benchs_samples_disagree_only_in_their_made_up_diffs(project):
    with tarfile.open(CONFORMANCE / "metrics/outputs.tar.gz") as archive:
        archive.extractall(filter="data")
    shutil.copytree(CONFORMANCE / "metrics/expected", HOME, dirs_exist_ok=True, copy_function=shutil.copyfile)
    *problems, _ = project.statebench("verify", "outputs", "--data", OFFICIAL).outlines
    assert problems
    assert [line for line in problems if not line.split(": ")[1].startswith(("state_", "and "))] == []
    summary = project.statebench("report", "outputs", "--data", OFFICIAL, "--markdown").stdout
    summary.fnmatch_lines(
        ["| pass@1 | **65.6%** |*", "| pass^5 | **22.0%** |*", "| UX, out of 5 | **3.15** | 95% *"]
    )
