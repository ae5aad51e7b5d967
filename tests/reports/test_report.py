import os
import re
import shutil
from pathlib import Path

import pytest

from pytest_statebench.cli import main
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.store import ResultsFolder

from support.saved import MARKUP, edit, play

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync --window-size=1280,1000"


def test_the_markdown_summary(project, results, tasks, snapshot):
    play(Path("control"), tasks[:3], runs=2)
    run = project.statebench("report", results.path, "control", "--markdown")
    assert run.stderr.str() == f"wrote {results.path / 'report.html'}"
    # The bundled tasks' own words change whenever they are generated afresh.
    text = re.sub(r"lock \w+", "lock LOCK", run.stdout.str()).replace(tasks[1].task_id, "TASK")
    lines = [line for line in text.splitlines() if not line.startswith(("| Wrong final", "| Conduct"))]
    assert "\n".join(lines) == snapshot


def test_the_report_needs_no_data_and_does_not_say_where_it_was(project, results):
    for file in [*map(results.file, results.slots()), results.path / "metrics.json"]:
        edit(file, lambda document: document["provenance"].update(data="/home/someone/my-tasks"))
    assert project.statebench("report", results.path).ret == 0
    page = (results.path / "report.html").read_text("utf-8")
    assert "data my-tasks" in page
    assert "someone" not in page


def test_several_domains_share_one_page_and_each_meets_its_own_baseline(project, results):
    project.pytest("-k", "run1", "--maxfail=1", domain="travel", agent_class="noop", num_runs=1)
    shutil.copytree("outputs", "before")
    summary = project.statebench("report", "outputs", "before", "--markdown").stdout
    summary.fnmatch_lines(
        ["### customer_support*", "*moved +0.0*over 3 task*", "### travel*", "*over 1 task*"]
    )
    assert Path("outputs/report.html").read_text("utf-8").count('<section class="domain"') == 2


@pytest.fixture(scope="module")
def browser():
    binary = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not binary or not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.arguments.extend(QUIET.split())
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given a driver's path, Selenium neither downloads one nor sends statistics.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def address(played, tasks, tmp_path_factory):
    folder = ResultsFolder(shutil.copytree(played.path, tmp_path_factory.mktemp("page") / "results"))
    extras = {
        "retrievals": [{"tool": "recall", "arguments": {"query": "fees"}, "result": [MARKUP, float("nan")]}],
        "steps": [{"obs": {"at": 0}, "action": "left", "reward": 0}],
        "ux_user_control": 2,
        "ux_reasoning": "It acted unasked \ud83d.",
        "task_type": MARKUP,
    }
    edit(folder.file(Slot(tasks[0].task_id, 1)), lambda result: result.update(extras))
    assert main(["report", str(folder.path), str(played.path)]) == 0
    return (folder.path / "report.html").as_uri()


@pytest.fixture
def find(browser, address):
    """Opens the report. `find(selector)` gives its elements. Afterwards, nothing may have run or been blocked."""
    browser.get(address)
    yield lambda selector: browser.find_elements("css selector", selector)
    assert browser.title == "customer_support: statebench report"
    assert browser.find_elements("css selector", "img, #episode script") == []
    assert browser.get_log("browser") == []


def test_a_failing_episode_opens_and_its_markup_stays_text(find, played, tasks):
    assert find("#episode *") == []
    find(".cell.fail")[0].click()
    assert find("dialog h2")[0].text == f"fail {tasks[1].task_id}, run 1"
    assert [find(f".{speaker} > p")[0].text for speaker in ("customer", "agent")] == [
        tasks[1].opening_message,
        MARKUP,
    ]
    result, shown = played.read(Slot(tasks[1].task_id, 1)), find("#episode")[0].text
    assert "the final state is wrong" in shown
    assert result.task_requirements_details[0]["reasoning"] in shown
    assert find("#episode tbody tr")[0].text.startswith("missed")

    find("[data-step='1']")[0].click()
    assert f"agent fault: RuntimeError: {MARKUP}" in find(".why")[0].text
    find("#close")[0].click()
    assert not find("dialog")[0].is_displayed()


def test_an_episode_shows_its_tool_calls_retrievals_and_ratings(find, played, tasks):
    find(".cell.pass")[0].click()
    assert len(find(".message .call")) == played.read(Slot(tasks[0].task_id, 1)).tool_calls
    assert [part.text for part in find("#episode h3")] == [
        *("Conversation", "Steps", "State", "Conduct", "User experience", "Retrievals", "Task")
    ]
    find("section > .call summary")[0].click()
    assert "</script><script>" in find("section > .call pre")[1].text


def test_the_grid_is_filtered_by_cause_type_verdict_and_text(find, tasks):
    def matching():
        return [cell.get_attribute("aria-label") for cell in find("button.cell:not(.dimmed)")]

    find("[data-cause='Agent fault']")[0].click()
    assert matching() == [f"{tasks[1].task_id}, run 2: fail"]
    next(bar for bar in find(".bar") if MARKUP in bar.text).click()
    assert len(matching()) == 2
    find(".clear")[0].click()
    find("option[value=void]")[0].click()
    assert matching() == [f"{tasks[2].task_id}, run 1: void"]
    find(".clear")[0].click()
    find("input")[0].send_keys(tasks[1].task_id.upper())
    assert [line.is_displayed() for line in find(".grid li")] == [False, True, False]
    assert find("[role=status]")[0].text == "2 of 6 match"
