"""`bundled:hard`, wherever a data folder is taken."""

import pytest

from pytest_statebench import load_domain
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_json

DOMAIN = "customer_support"


def test_results_record_the_name_and_the_commands_find_the_tasks_by_it(project):
    task = load_domain(DOMAIN, "bundled:hard").task_ids()[0]
    options = {"domain": DOMAIN, "agent": "reference", "num_runs": 1, "output_dir": "out"}
    run = project.pytest(data="bundled:hard", tasks=task, **options)
    run.assert_outcomes(passed=1)
    run.stdout.fnmatch_lines(["*data bundled:hard,*"])
    assert read_json(project.path / "out" / "run1" / f"{task}.json")["provenance"]["data"] == "bundled:hard"
    for command in (["verify"], ["verify", "--data=bundled:hard"], ["report"]):
        done = project.statebench(*command, "out")
        assert done.ret == 0, done.stderr.str()


def test_a_misspelt_name_gets_a_hint():
    with pytest.raises(BenchError, match="choose from: bundled:hard"):
        load_domain(DOMAIN, "bundled:hrad")


def test_no_set_is_written_where_the_name_would_hide_it(project):
    done = project.statebench("generate", "--hard", "--seed=2", "--output-dir=bundled:hard")
    assert done.ret == 4
    assert "name another output folder" in done.stderr.str()
    assert not (project.path / "bundled:hard").exists()
