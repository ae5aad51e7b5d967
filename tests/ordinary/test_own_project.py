"""A newcomer's first hour. It uses whichever install is present, and CI also runs it against the wheel."""

from test_docs import BLOCK, run_command

from support import clinic

TESTS = """
    import pytest

    import pytest_statebench as sb
    from clinic import WORLD
    from desk import agent

    DATABASE = {
        "patients": [{"number": "P-1", "name": "Noor"}],
        "visits": [{"ref": "V-7", "patient": "P-1", "day": "2026-07-01"}],
    }

    def chat(*says, **more):
        return sb.play(agent, WORLD, database=DATABASE, user_id="P-1", says=says, **more)

    def looks_first(result):
        assert result.calls[0]["name"] == "get_visit"

    def test_a_task():
        assert sb.play(agent, WORLD, "001-booking").passed

    def test_a_no():
        result = chat("Cancel V-7.", "No, wait.")
        assert result.passed and result.diff.is_empty()

    def test_a_yes(snapshot):
        result = chat("Cancel V-7.", "Yes, please.")
        assert result.calls == snapshot
        result.save("chat.json")

    def test_a_check():
        assert chat("Cancel V-7.", checks=[looks_first]).passed
        assert not chat("Book me in on 2026-07-02.", checks=[looks_first]).passed

    @pytest.mark.statebench("clinic:WORLD", "003-cancelling")
    def test_a_tool(statebench_env):
        assert "error" in statebench_env.call("cancel", {"ref": "V-0"})
"""


def test_from_an_empty_folder_to_a_gate_that_outlives_a_new_task(project):
    def run(agent, **options):
        return project.pytest(
            domain="clinic:WORLD", agent=f"desk:{agent}", protocol="offline", num_runs=1, **options
        )

    project.write("clinic.py", clinic.WORLD)
    project.write("scenarios.py", clinic.SCENARIOS)
    project.write("desk.py", clinic.AGENT)
    project.write("test_desk.py", TESTS)
    assert project.statebench("generate", "--domain", "clinic:WORLD", "--tasks", 20).ret == 0

    project.pytest("--snapshot-update").assert_outcomes(passed=5)
    project.pytest().assert_outcomes(passed=5)

    run("agent", output_dir="baseline").assert_outcomes(passed=20)
    assert run("agent", baseline="baseline").ret == 0

    assert project.statebench("add-task", "chat.json", "--domain", "clinic:WORLD", "--data", "data").ret == 0
    again = run("agent", baseline="baseline")
    again.assert_outcomes(passed=21)
    assert again.ret == 0
    again.stdout.fnmatch_lines(["*added 021-cancel*"])
    worse = run("lazy", baseline="baseline")
    assert worse.ret == 1
    worse.stdout.fnmatch_lines(["*a significant drop*"])
    # It leaves the database as the task wants it, but does not wait for the yes.
    run("hasty", tasks="021-cancel").assert_outcomes(failed=1)


def test_init_writes_a_project_whose_readme_works_and_never_overwrites(project, monkeypatch):
    assert project.statebench("init", "my bank/é").ret == 0
    monkeypatch.chdir(folder := project.path / "my bank/é")
    for language, _, text in BLOCK.findall((folder / "README.md").read_text("utf-8")):
        for line in text.splitlines() if language == "console" else ():
            run_command(
                project, line.removeprefix("$ ") + " --statebench-num-runs=1" * ("--statebench" in line)
            )
    assert len(list(folder.glob("bank_data/domains/bank/tasks/*.json"))) == 20

    mine = project.write("other/agent.py", "mine")
    refused = project.statebench("init", mine.parent)
    assert refused.ret == 4
    assert "has agent.py already" in refused.stderr.str()
    assert [file.read_text() for file in mine.parent.iterdir()] == ["mine"]
