"""How large a report is, and how long it takes to open in Chromium.

    python benchmarks/report.py [--episodes 2250 22500] [--results DIR] [--picture docs/report.png]

A scripted agent with seeded mistakes plays the bundled test tasks five times, or --results names results of your
own. Their tasks are repeated under new ids up to each size. Tasks are compressed one by one, so a repeat takes
as much room as a new task.
"""

import argparse
import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

import pytest_statebench as sb
from pytest_statebench.agents.base import AgentToolCallRequest, AgentTurnResponse
from pytest_statebench.agents.controls import ReferenceAgent
from pytest_statebench.domains import BUILT_IN
from pytest_statebench.files import write_text
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json
from pytest_statebench.reports.rendering import render_html
from pytest_statebench.reports.section import Section, TaskLine
from pytest_statebench.results.metrics import Plan
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.sources import Source, find_folders, open_run
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.settings import Settings

RUNS, TRIES = 5, 3
# Runs an action, and answers with the page's clock once the page has drawn what follows from it.
TIMED = """
const done = arguments[0], began = performance.now();
%s;
(function wait() {
  if (document.body.ariaBusy !== "false") return setTimeout(wait, 5);
  requestAnimationFrame(() => setTimeout(() => done([began, performance.now()])));
})();
"""
ACTIONS = {
    "episode": "document.querySelector('#first').click()",
    "close": "document.querySelector('#close').click()",
    "first search": "search.value = 'refund'; search.oninput()",
    "next search": "search.value = 'refund fee'; search.oninput()",
}


class Careless(ReferenceAgent):
    """Plays the solution, but now and then is curt, or leaves out a call's last argument."""

    def __init__(self, task: Task, run: int) -> None:
        super().__init__(task)
        self._random = random.Random(f"{task.task_id}/{run}")
        self._rate = random.Random(task.task_id).choice([0, 0.05, 0.15, 0.5])

    def generate_next_turn(
        self, *, system_prompt: str, conversation: list[Json], tools: list[Json]
    ) -> AgentTurnResponse:
        step = super().generate_next_turn(system_prompt=system_prompt, conversation=conversation, tools=tools)
        if self._random.random() >= self._rate:
            return step
        if not step.tool_calls:
            return AgentTurnResponse("I can do that for you. Shall I go ahead?")
        call = step.tool_calls[-1]
        if isinstance(call, AgentToolCallRequest) and len(call.arguments) > 2:
            call.arguments = dict(list(call.arguments.items())[:-1])
        return step


def play(path: Path, name: str) -> None:
    benchmark = AgentConversations.assemble(
        Settings(protocol="offline", agent="reference", num_runs=RUNS), name
    )
    setup = benchmark.provenance.setup.model_copy(update={"agent": Careless.__name__})
    benchmark.provenance = benchmark.provenance.model_copy(update={"setup": setup})
    folder, ids = ResultsFolder(path), sb.load_domain(name).task_ids("test")
    prices = Prices(Settings().prices)
    slots = [Slot(task_id, run) for task_id in ids for run in range(1, RUNS + 1)]
    for slot in slots:
        episode = benchmark.episode(slot)
        episode.admit(partial(benchmark.wrap, Careless(episode.task, slot.run), episode, slot.run, None))
        folder.save(prices.applied_to(benchmark.score(episode.play(), Given())), slot.run)
    folder.write_metrics(folder.rows(), Plan(name, "test", ids, slots))


def repeated(section: Section, episodes: int) -> Iterator[TaskLine]:
    for copy in count():
        for task in section.tasks:
            if episodes <= 0:
                return
            episodes -= len(task.episodes)
            yield task._replace(task_id=f"{task.task_id}-{copy}")


def chromium() -> Chrome:
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    options.arguments.extend(["--headless", "--disable-background-networking", "--window-size=1280,1000"])
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return Chrome(options, ChromeService(shutil.which("chromedriver") or "chromedriver"))


def seconds(browser: Chrome, page: Path) -> dict[str, float]:
    browser.get("about:blank")
    browser.get(page.as_uri())
    found = {"open": browser.execute_async_script(TIMED % "")[1] / 1000}
    for name, action in ACTIONS.items():
        began, ended = browser.execute_async_script(TIMED % action)
        found[name] = (ended - began) / 1000
    return found


def measure(browser: Chrome, sections: Sequence[Section], episodes: int, page: Path) -> str:
    grown = [replace(one, tasks=list(repeated(one, episodes // len(sections)))) for one in sections]
    write_text(page, render_html(grown))
    tries = [seconds(browser, page) for _ in range(TRIES)]
    times = (f"{name} {statistics.median(one[name] for one in tries):.2f} s" for name in tries[0])
    total = sum(len(task.episodes) for one in grown for task in one.tasks)
    return f"{total} episodes: {page.stat().st_size / 1e6:.1f} MB, {', '.join(times)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--episodes", type=int, nargs="*", default=[2250, 22500])
    parser.add_argument("--results", type=Path, help="played there first, if the folder does not exist")
    parser.add_argument("--picture", type=Path, help="also save a picture of the first domain's report")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        results, page = args.results or Path(scratch, "results"), Path(scratch, "report.html")
        for name in () if results.exists() else BUILT_IN:
            play(results / name, name)
        began = time.process_time()
        sections = [Section.of(open_run(folder, Source()), None) for folder in find_folders(results)]
        played = sum(len(task.episodes) for one in sections for task in one.tasks)
        print(
            f"reading and packing: {(time.process_time() - began) / played * 1000:.1f} ms of CPU an episode"
        )
        for episodes in args.episodes:
            print(measure(browser, sections, episodes, page), flush=True)
        if args.picture:
            write_text(page, render_html(sections[:1]))
            browser.get(page.as_uri())
            browser.execute_async_script(TIMED % "")
            browser.set_window_size(1280, 1200)
            browser.save_screenshot(str(args.picture))


if __name__ == "__main__":
    main()
