import shutil
from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.agents.base import AgentToolCallRequest, AgentTurnResponse
from pytest_statebench.judges import Ratings
from pytest_statebench.judges.rules import RuleJudge
from pytest_statebench.records.transcript import calls_in
from pytest_statebench.results.rows import Slot

from support.reference import reference_step
from support.saved import DOMAIN, Scripted, edit, play
from support.shared import CHECKOUT


def named_files(run):
    return {line.partition(": ")[0] for line in run.outlines if ".json: " in line}


def setting(**values):
    return lambda document: document.update(values)


def test_an_untouched_run_verifies_and_is_labelled(project, results):
    for path in (results.path, "outputs", "."):
        run = project.statebench("verify", path)
        assert run.ret == 0
        run.stdout.fnmatch_lines(
            [
                "*customer_support: verified",
                "*6 episodes (5 scored, 1 void), pass@1 60.0%",
                "  partial: *",
                "  unofficial: the protocol is offline, not official*",
                "  not checked: that the 1 void episode(s) really met an outage",
            ]
        )


def change_an_argument(result):
    arguments = next(call["arguments"] for call in calls_in(result["conversation"]) if call["arguments"])
    arguments.update(dict.fromkeys(arguments, "other"))


def forge_a_pass(result):
    result.update(state_requirements_met=1, task_requirements_met=1, task_completion_pass=1, verdict="pass")
    for item in result["task_requirements_details"]:
        item["passed"] = True


PASSING, FAILING = 0, 1
EDITS = {
    "verdict": (FAILING, setting(task_completion_pass=1), "task_completion_pass is 1, but should be 0"),
    "our verdict": (FAILING, setting(verdict="pass"), 'verdict is "pass", but should be "fail"'),
    "every verdict": (FAILING, forge_a_pass, "state_requirements_met is 1, but should be 0"),
    "finding": (
        PASSING,
        lambda result: result["task_requirements_details"][0].update(passed=False),
        "task_requirements_details.* is false, but should be true",
    ),
    "dropped finding": (
        PASSING,
        lambda result: result["task_requirements_details"].pop(),
        "task_requirements_met is 1, but should be 0",
    ),
    "argument": (PASSING, change_an_argument, "call *: result*"),
    "result": (
        PASSING,
        lambda result: calls_in(result["conversation"])[0]["result"].update(note="Free!"),
        "call 1 (*): result.note *",
    ),
    "diff": (
        PASSING,
        lambda result: result["state_diff"].update(modified={}),
        "state_diff.modified.* is missing",
    ),
    "counter": (PASSING, setting(turns=99), "turns is 99, but should be *"),
    "ux without ratings": (PASSING, setting(ux_score=5.0), "ux_score is 5.0, but should be null"),
    "ux sum": (
        PASSING,
        setting(ux_user_control=1, ux_user_effort=1, ux_response_density=1, ux_score=5.0),
        "ux_score is 5.0, but should be 1.0",
    ),
    "rating": (PASSING, setting(ux_user_control=9), "ux_user_control: *less than or equal to 5"),
    "cost": (PASSING, setting(cost_usd=0.5), "cost_usd is 0.5, but should be null"),
    "opening": (
        PASSING,
        lambda result: result["conversation"][0].update(content="Hi"),
        "the opening message is*",
    ),
    "ending": (PASSING, lambda result: result["conversation"].pop(), "the conversation stops before*"),
    "sequel": (
        PASSING,
        lambda result: result["conversation"].append({"role": "assistant", "content": "Also..."}),
        "the conversation goes on after it was over",
    ),
    "order": (PASSING, lambda result: result["conversation"].pop(1), "the conversation does not alternate*"),
    "cut short": (PASSING, setting(ended_by="outage"), "ended_by is outage, but no fault is recorded"),
    "shape": (PASSING, setting(conversation=[{"role": "user"}]), "conversation.0.content: Field required"),
    "type": (PASSING, setting(turns="many"), "turns: Input should be a valid integer*"),
    "copied run": (PASSING, setting(run=2), "run is 2, but should be 1"),
    "prompt": (PASSING, setting(simulator_prompt_hash="0"), 'simulator_prompt_hash is "0"*'),
    "lock": (
        PASSING,
        lambda result: result["provenance"]["setup"].update(lock_digest="0"),
        "*different settings (lock digest: * against 0)*",
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_traced_to_its_file(project, results, tasks, name):
    position, change, message = EDITS[name]
    file = results.file(Slot(tasks[position].task_id, 1))
    edit(file, change)
    run = project.statebench("verify", results.path)
    assert run.ret == 1
    run.stdout.fnmatch_lines([f"{file}: {message}", "*NOT verified*"])
    assert {path for path in named_files(run) if Path(path).parent.name.startswith("run")} == {str(file)}


@pytest.mark.parametrize(
    "pattern", ["run2/{0}.json", "run1/{2}.json", "run*/{1}.json", "run2/*", "metrics.json", "per*/{0}.json"]
)
def test_a_deletion_is_named(project, results, tasks, pattern):
    files = list(results.path.glob(pattern.format(*(task.task_id for task in tasks))))
    for file in files:
        file.unlink()
    run = project.statebench("verify", results.path)
    assert run.ret == 1
    assert {line for line in run.outlines if line.endswith(".json: is missing")} == {
        f"{file}: is missing" for file in files
    }


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("metrics.json", setting(official=True), "official is true, but should be false"),
        ("metrics.json", setting(complete=True), "complete is true, but should be false"),
        ("metrics.json", setting(planned=2), "planned is 2, but should be 6"),
        ("metrics.json", setting(num_runs=10**9), "num_runs: *"),
        (
            "metrics.json",
            lambda file: file["metrics"].update({"task_completion_pass@1": 0.9}),
            "*pass@1 is 0.9*",
        ),
        ("per_task_metrics/*", setting(avg_score=0.25), "avg_score is 0.25, *"),
    ],
)
def test_an_edit_to_the_totals_is_named(project, results, pattern, change, message):
    file = min(results.path.glob(pattern))
    edit(file, change)
    run = project.statebench("verify", results.path)
    assert (run.ret, named_files(run)) == (1, {str(file)})
    run.stdout.fnmatch_lines([f"{file}: {message}"])


def test_a_truncated_file_and_a_strange_task_are_named(project, results):
    first, second = map(results.file, results.slots()[:2])
    first.write_text("{")
    stray = Path(shutil.copy(second, second.with_stem("999-stray")))
    edit(stray, setting(task_id="999-stray"))
    run = project.statebench("verify", results.path)
    run.stdout.fnmatch_lines([f"{first}: is not valid JSON*", f"{stray}: customer_support has no such task"])


def test_absurd_numbers_in_results_are_refused(project, results):
    file = results.file(results.slots()[0])
    sound = file.read_text("utf-8")
    file.write_text(sound.replace('"run": 1', '"run": ' + "9" * 5000), "utf-8")
    project.statebench("verify", results.path).stdout.fnmatch_lines([f"{file}: holds a number of more than*"])
    assert project.statebench("report", results.path).ret == 4
    file.write_text(sound, "utf-8")
    Path(results.path, "run2").rename(results.path / "run20260615")
    run = project.statebench("metrics", "--results-dir", results.path)
    run.stderr.fnmatch_lines(["ERROR: *names a run 20260615*"])


def test_files_saved_on_windows_verify(project, results):
    for file in results.path.rglob("*.json"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert project.statebench("verify", results.path).ret == 0


class Remembering(Scripted):
    """Opens with a memory tool, and with arguments that no tool is shown."""

    def memory_tool_handlers(self):
        return {"recall": lambda arguments: ["an error to avoid"]}

    def generate_next_turn(self, *, system_prompt, conversation, tools):
        if len(conversation) == 1:
            calls = [("recall", {"query": "refund"}), ("get_order", {"order_id": 1e99})]
            return AgentTurnResponse(tool_calls=[AgentToolCallRequest(*call) for call in calls])
        first = [item for item in conversation if "recall" not in str(item.get("tool_calls"))]
        return reference_step(self._task, first) if len(first) < 12 else AgentTurnResponse("Goodbye.")


class Rater(RuleJudge):
    def rate_experience(self, task, conversation):
        return Ratings(user_control=5, user_effort=3, response_density=4)


class HalfDown(Rater):
    def check_requirements(self, task, conversation, diff):
        raise sb.InfrastructureError("the judge is down")


def test_what_sound_runs_really_hold_verifies(project, tasks):
    def broken(task, env):
        return 3

    agents = {(0, 1): lambda task, env: Remembering(task), (1, 1): broken}
    folder = play(Path("out"), tasks[:4], agents=agents, judges={(2, 1): HalfDown(), (3, 1): Rater()})
    odd, unbuilt, half_judged, rated = (folder.read(Slot(task.task_id, 1)) for task in tasks[:4])
    assert [call["arguments"] for call in calls_in(odd.conversation)[:2]] == [{"query": "refund"}, {}]
    assert (unbuilt.verdict, half_judged.verdict, half_judged.ux_user_control) == ("fail", "void", 5)
    assert rated.ux_score
    assert project.statebench("verify", "out").ret == 0

    folder.file(folder.slots()[0]).unlink()
    project.statebench("metrics", "--results-dir=out", "--verbose", "--split=test", "--ignore-missing-runs")
    assert "mean_turns" in project.metrics("out")["metrics"]
    project.statebench("verify", "out").stdout.fnmatch_lines(["out: verified", "*3 episodes*", "  partial*"])


def test_an_unscored_run_verifies(project, tasks):
    play(Path("out"), tasks[:1], no_score=True)
    project.statebench("verify", "out").stdout.fnmatch_lines(["out: verified", "*nothing scored"])
    assert project.statebench("report", "out").ret == 0


def test_runs_that_the_metrics_leave_out_are_pointed_out(project, results):
    project.statebench("metrics", "--results-dir", results.path, "--num-runs=1", "--num-runs-idx-start=2")
    run = project.statebench("verify", results.path)
    run.stdout.fnmatch_lines(["*: verified", "  note: 3 more trajectories lie outside*"])


def everywhere(results, change):
    for slot in results.slots():
        edit(results.file(slot), lambda result: change(result["provenance"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda made: made["setup"].update(domain="planted:WORLD"), "'planted:WORLD' is not a known domain*"),
        (setting(data="their-data"), "*their-data; name a copy that you trust with --data"),
        (lambda made: made["setup"].update(lock_digest="0" * 64), "*made under lock 000000000000, but*"),
        (lambda made: made["setup"].update(protocol="official"), "*STATE-Bench's data; name a copy*"),
    ],
)
def test_results_do_not_choose_their_own_code_or_data(project, results, change, message):
    project.write("planted.py", "open('imported', 'w').close()")
    everywhere(results, change)
    run = project.statebench("verify", results.path)
    assert run.ret == 4
    run.stderr.fnmatch_lines([f"ERROR: {message}"])
    (results.path / "metrics.json").unlink()
    project.statebench("report", results.path)
    assert not Path("imported").exists()


def test_a_strangers_text_cannot_steer_the_terminal(project, results):
    edit(results.path / "metrics.json", setting(**{"\x1b[2J\nforged: verified": 1}))
    run = project.statebench("verify", results.path)
    assert run.outlines[0].endswith(r"\x1b[2J\nforged: verified should not be there")


def test_an_overridden_environment_is_not_replayed_and_that_is_said(project, tasks):
    project.write(
        "conftest.py",
        f"""
        import pytest, pytest_statebench as sb

        @pytest.fixture
        def statebench_env(statebench_task):
            return sb.load_domain("{DOMAIN}").environment(statebench_task, now="2031-01-01T00:00:00")
        """,
    )
    project.pytest(domain=DOMAIN, tasks=tasks[0].task_id, num_runs=1)
    run = project.statebench("verify", "outputs")
    run.stdout.fnmatch_lines(
        ["*: verified", "*unofficial*statebench_env", "*not checked: tool results and state*"]
    )


def test_a_pull_suite_is_compared_reported_and_verified_as_far_as_it_can_be(project):
    for policy in ("reference", "noop"):
        project.pytest(
            suite=CHECKOUT / "suites/pull_starter.json", policy=policy, num_runs=1, output_dir=policy
        )
    project.statebench("compare", "reference", "noop").stdout.fnmatch_lines(["pass@1 * 100.0% * 0.0% *"])
    summary = project.statebench("report", "noop", "--markdown").stdout
    summary.fnmatch_lines(["| Reward |*", "| Goal not reached |*"])
    project.statebench("verify", "noop").stdout.fnmatch_lines(["noop: verified", "  not checked: the steps*"])
    file = min(Path("noop/run1").iterdir())
    edit(file, setting(task_completion_pass=1))
    assert str(file) in named_files(project.statebench("verify", "noop"))
