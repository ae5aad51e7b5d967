"""The report as people use it, in Chromium."""

import json
import os
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import pytest_statebench as sb
from pytest_statebench.agents.base import AgentToolCallRequest, AgentTurnResponse
from pytest_statebench.cli import main
from pytest_statebench.files import write_json
from pytest_statebench.records.transcript import assistant_item, calls_in, user_item
from pytest_statebench.results.rows import Slot

from support.reference import reference_step
from support.saved import DOMAIN, MARKUP, Scripted, edit, play, raising, saying
from support.shared import CHECKOUT, OFFICIAL, needs_shared

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync --disable-smooth-scrolling --window-size=1280,700"
LONG = "a_name_with_no_space_in_it" * 8
# The page is drawn on `hashchange`, which comes a moment after the address has changed.
SETTLED = "return document.body.ariaBusy === 'false' && drawn.view === address(NO_PLACE)"


class Page:
    def __init__(self, browser, path):
        self.browser, self.url = browser, path.as_uri()

    def open(self, fragment=""):
        self.browser.get("about:blank")
        self.browser.get(f"{self.url}#{fragment}")
        return self.settle()

    def until(self, condition):
        WebDriverWait(self.browser, 30, poll_frequency=0.02).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.browser.execute_script(SETTLED))
        return self

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.browser.execute_script(script, selector)

    def click(self, target):
        (self.one(target) if isinstance(target, str) else target).click()
        self.settle()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    @property
    def fragment(self):
        return unquote(self.browser.current_url.partition("#")[2])

    @property
    def shown(self):
        """The addresses of the squares that are lit."""
        script = "[...document.querySelectorAll('.grid a.cell:not(.dimmed)')].map((a) => a.hash)"
        return [link.removeprefix("#episode=").partition("&")[0] for link in self.value(script)]

    @property
    def title(self):
        return self.one("dialog h2").text if self.one("dialog").is_displayed() else None


@pytest.fixture(scope="module")
def chromium():
    binary = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not binary or not (driver := shutil.which("chromedriver")):
        pytest.fail("the report's tests need chromium and chromedriver on PATH")
    options = ChromeOptions()
    options.binary_location = binary
    options.arguments.extend(QUIET.split())
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given a driver's path, Selenium neither downloads one nor sends statistics.
    with Chrome(options, ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def browser(chromium):
    """Afterwards, no markup of a model's may have run or been blocked, and no script may have failed."""
    yield chromium
    assert chromium.title.endswith(": statebench report")
    assert chromium.find_elements("css selector", "img, main script, dialog script") == []
    assert chromium.get_log("browser") == []


def refunds_to_credit(task, env):
    def instead(conversation):
        step = reference_step(task, conversation)
        for call in step.tool_calls:
            if call.name == "process_refund":
                call.arguments = call.arguments | {"refund_method": "store_credit"}
        return step

    return Scripted(task, instead)


def calls_no_tool(task, env):
    step = AgentTurnResponse("Let me see.", [AgentToolCallRequest("teleport", {"to": LONG})])
    return Scripted(task, lambda conversation: step)


@pytest.fixture(scope="module")
def ids(tasks):
    """A task with one refund to the card, which is previewed first, and two others."""
    domain = sb.load_domain(DOMAIN)

    def fits(task):
        calls = [call for turn in task.extra["solution"] for call in turn.get("calls", ())]
        refunds = [call["arguments"] for call in calls if call["name"] == "process_refund"]
        writes = [call for call in calls if call["arguments"].get("confirm")]
        methods = [one.get("refund_method") for one in refunds]
        return methods == ["original_payment"] * 2 and len(writes) == 1

    refund = next(filter(fits, map(domain.task, domain.task_ids("all")))).task_id
    return [refund, *[task.task_id for task in tasks if task.task_id != refund][:2]]


@pytest.fixture(scope="module")
def home(ids, tmp_path_factory):
    """Three domains and their baseline. In one of them each episode but the first ends in its own way."""
    home = tmp_path_factory.mktemp("report")
    tasks = list(map(sb.load_domain(DOMAIN).task, ids))
    agents = {
        (0, 2): refunds_to_credit,
        (1, 1): saying(f"{MARKUP} {LONG}"),
        (1, 2): calls_no_tool,
        (2, 1): raising(sb.InfrastructureError("the model is down")),
        (2, 2): saying("Zanzibar is lovely."),
    }
    play(home / "old" / DOMAIN, tasks, runs=2)
    folder = play(home / "new" / DOMAIN, tasks, runs=2, agents=agents)
    for name in ("travel", "shopping_assistant"):
        first = sb.load_domain(name).task_ids("test")[:1]
        sb.run_bench(name, "noop", control_mode="push", tasks=first, output_dir=home / "new" / name)
        shutil.copytree(home / "new" / name, home / "old" / name)

    def with_a_models_events(result):
        call = {"model": "gpt-x", "input_tokens": 1200, "cached_input_tokens": 1000, "output_tokens": 34}
        at = {"turn": 1, "step": 1, "role": "agent"}
        result["events"][1:1] = [
            at | {"kind": "model_called", "call": call, "reasoning": "First the order."},
            at | {"kind": "said", "text": "One moment.", "aside": True},
        ]
        result["events"].append(at | {"kind": "model_called", "step": 2, "call": {"counted": False}})
        retrieval = {"tool": "recall", "arguments": {"query": "fees"}, "result": [MARKUP, float("nan")]}
        result.update(retrievals=[retrieval], ux_user_control=2, ux_reasoning="It acted unasked \ud83d.")
        result.update(input_tokens=1200, output_tokens=34, duration_seconds=1.5)

    def as_a_model_judges(result):
        reasoning = f"It dodged in Turn 3, unlike in turns 1 and 99. {MARKUP}"
        finding = {"id": "x", "kind": "must", "requirement": LONG, "passed": False, "reasoning": reasoning}
        result.update(task_requirements_details=[finding])

    edit(folder.file(Slot(ids[0], 1)), with_a_models_events)
    edit(folder.file(Slot(ids[1], 1)), as_a_model_judges)
    for run in (1, 2):
        edit(folder.file(Slot(ids[1], run)), lambda result: result.update(task_type=MARKUP + LONG))
    assert main(["report", str(home / "new"), str(home / "old")]) == 0
    return home


@pytest.fixture
def page(browser, home):
    return Page(browser, home / "new/report.html")


@pytest.fixture
def at(ids):
    return lambda task, run: f"{DOMAIN}/{ids[task]}/{run}"


def test_an_address_keeps_the_episode_and_the_filters_through_reload_back_and_forward(page, at, ids):
    def state():
        page.settle()
        controls = [page.one(name).get_attribute("value") for name in ("input", "#verdict")]
        return page.title, *controls, page.texts("[aria-pressed=true] span:first-child"), page.shown

    page.open()
    history = [state()]
    Select(page.one("#verdict")).select_by_visible_text("fail")
    history.append(state())
    page.click("[data-cause='Agent fault']")
    history.append(state())
    page.one("input").send_keys("teleport")
    history.append(state())
    page.click(".grid .cell:not(.dimmed)")
    assert page.fragment.startswith(f"episode={at(1, 2)}&")
    opened = state()
    assert opened == (f"fail {ids[1]}, run 2{DOMAIN}", "teleport", "fail", ["Agent fault"], [at(1, 2)])
    page.browser.refresh()
    assert state() == opened
    for earlier in reversed(history):
        page.browser.back()
        assert state() == earlier
    for later in [*history[1:], opened]:
        page.browser.forward()
        assert state() == later
    page.press(Keys.ESCAPE)
    page.until(lambda: "episode" not in page.fragment)
    assert state() == history[-1]


def test_an_address_that_leads_nowhere_says_so(page):
    page.open("episode=travel/%E0%A4%A/1&against=x&turn=y")
    assert page.title is None
    assert page.one("#problem").text.startswith("This report has no episode travel/")


def test_a_task_that_got_worse_opens_beside_the_baseline_at_the_first_call_that_differs(page, at, ids):
    page.open().click(f"tr[data-task='{ids[0]}'] td")
    assert page.fragment.startswith(f"episode={at(0, 2)}&against=")
    assert page.texts(".pair > h3") == ["pass Baseline, run 2", "fail This run"]
    old, new = page.all(".call.differs")
    assert old.rect["x"] + old.rect["width"] < new.rect["x"]
    assert ["store_credit" in one.get_attribute("textContent") for one in (old, new)] == [False, True]
    assert (
        'refund_method was "original_payment" and is now "store_credit"' in page.one("#episode .finding").text
    )
    Select(page.one("#against")).select_by_value("")
    assert page.settle().all(".pair") == []


def test_a_causes_count_is_what_its_filter_shows_and_the_commonest_comes_first(page):
    page.open()
    kinds = page.texts("#domain-1 .causes h3 span")
    assert kinds == [
        "Wrong final state",
        "4",
        "Conduct requirement missed",
        "2",
        "Agent fault",
        "1",
        "Void",
        "1",
    ]
    assert "did not tell the customer something" in page.texts("#domain-1 .causes span")
    buttons = "#domain-1 .causes > h3 .pick, #domain-1 .causes > .pick"
    for button, count in zip(page.all(buttons), page.texts(f":is({buttons}) .count"), strict=True):
        page.browser.execute_script("arguments[0].click()", button)
        assert len(page.settle().shown) == int(count)
    assert page.one("[role=status]").text == "1 of 8 match"
    page.open("q=zanzibar")
    assert page.texts("#domain-1 .causes h3 .count")[0] == "1"


def test_a_reason_links_to_its_numbered_turn(page, at):
    page.open(f"episode={at(1, 1)}")
    assert page.texts(".turn > h4")[:3] == ["Turn 1", "Turn 2", "Turn 3"]
    assert page.texts(".turn.marked > h4") == ["Turn 1", "Turn 3"]
    assert page.texts(".why .quiet a") == ["Turn 3", "turns 1"]
    page.value("document.querySelectorAll('.why details').forEach((one) => (one.open = true))")
    page.click(".why .quiet a")
    page.until(lambda: page.texts(".target > h4") == ["Turn 3"])
    assert page.fragment == f"episode={at(1, 1)}&turn=3"
    assert 0 < page.value("document.querySelector('.target').getBoundingClientRect().top") < 200
    assert page.texts("#turn-3 .agent .said") == [f"{MARKUP} {LONG}"]


def test_a_wrong_field_links_to_the_write_and_a_preview_is_no_write(page, at):
    page.open(f"episode={at(0, 2)}")
    reason = next(one for one in page.all(".why .reason") if ".refund_method" in one.text)
    assert 'expected "original_payment", found "store_credit" · written by process_refund' in reason.text
    page.click(reason.find_element("css selector", "a"))
    page.until(lambda: page.all(".call.target"))
    assert page.all(".call.target") == page.all(".call.write") == page.all(".call.marked")
    assert '"confirm": true' in page.one(".call.target pre").text
    assert page.texts(".call .badge") == ["preview", "write"]


def test_a_call_of_an_unknown_tool_is_shown(page, at):
    page.open(f"episode={at(1, 2)}")
    assert page.texts("#turn-1 .call summary") == [f"not runteleport(to={LONG})"]
    assert page.texts(".why .reason")[0].startswith("Agent fault: the agent called 'teleport', which is not")


def test_a_void_shows_its_cause_and_nothing_as_missed(page, at):
    page.open(f"episode={at(2, 1)}")
    assert page.texts(".why .reason > p") == ["Void: agent: the model is down · turn 2"]
    assert set(page.texts("#episode .requirement .badge, #episode section > p > .badge")) == {"not judged"}


@needs_shared
def test_a_cart_that_had_to_gain_a_line_is_not_said_to_have_had_to_stay_empty(browser, tmp_path):
    domain = sb.load_domain("shopping_assistant", OFFICIAL)
    task = domain.task("2-giftwrap_elicitation_college_laptop")
    env = domain.environment(task)
    wanted = task.state_requirements[-1]["match_fields"]
    env.call("add_to_cart", wanted | {"gift_wrap": False})
    state = domain.check_state(task, env.diff())
    assert not state.met
    assert not any(
        "to stay" in line or "no requirement" in line for line in state.problems + state.overlooked
    )
    # As STATE-Bench saves it, with no events.
    result = {
        "task_id": task.task_id,
        "conversation": [user_item("A laptop, please."), assistant_item("Done.", env.calls)],
        "state_diff": env.diff().to_dict(),
        "state_requirements_gt": task.state_requirements,
        "state_requirements_details": state.details,
        **dict.fromkeys(["state_requirements_met", "task_requirements_met", "task_completion_pass"], 0),
    }
    write_json(tmp_path / f"{domain.name}/run1/{task.task_id}.json", result)
    assert main(["report", str(tmp_path), "--data", str(OFFICIAL), "--split", "train"]) == 0
    page = Page(browser, tmp_path / "report.html").open(f"episode={domain.name}/{task.task_id}/1")
    line, fee, total = page.texts(".why .reason")
    assert line.endswith('has {"gift_wrap": false} · written by add_to_cart in turn 1')
    assert ".gift_wrap_fee expected" in fee
    assert ".total expected" in total


def test_one_search_covers_the_ids_and_conversations_of_every_domain(page, at, home):
    page.open()
    assert page.texts("#grids h3") == [DOMAIN, "shopping_assistant", "travel"]
    (box,) = page.all("input")
    travel = next(home.glob("new/travel/run1/*.json"))
    opening = json.loads(travel.read_text("utf-8"))["conversation"][0]["content"]
    for query, found in (
        (f"travel {travel.stem.upper()}", f"travel/{travel.stem}/1"),
        (f'"{opening[:40]}"', f"travel/{travel.stem}/1"),
        ("lovely ZANZIBAR", at(2, 2)),
    ):
        box.send_keys(Keys.CONTROL, "a", Keys.NULL, query)
        assert page.settle().shown == [found]
    page.click(".name")
    assert page.texts("#turn-1 mark") == ["Zanzibar", "lovely"]


def test_a_name_opens_a_drag_selects_and_the_keys_scroll_the_episode(page, at):
    page.open().click(f".name[href*='{at(1, 1)}']")
    assert page.fragment == f"episode={at(1, 1)}"
    behind, words = page.value("scrollY"), page.one(".why p")
    drag = ActionChains(page.browser).click_and_hold(words).move_by_offset(-60, 0)
    drag.move_by_offset(-words.rect["width"] // 2 + 25, 0).release().perform()
    assert page.settle().title
    assert page.value("getSelection().toString()")
    for focused in ("#episode", "[data-step='1']"):
        page.value(f"pane.scrollTo(0, 0), find({focused!r}).focus()")
        page.press(Keys.PAGE_DOWN)
        page.until(lambda: page.value("pane.scrollTop") > 0)
    page.press(Keys.END, Keys.PAGE_DOWN)
    assert page.value("scrollY") == behind
    page.press(Keys.ARROW_RIGHT)
    assert page.fragment == f"episode={at(1, 2)}"
    ActionChains(page.browser).move_to_element_with_offset(page.one("#close"), 55, 0).click().perform()
    assert page.settle().title is None


def test_on_a_phone_the_controls_stay_put_and_nothing_scrolls_sideways(page, request):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    request.addfinalizer(lambda: page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {}))
    too_wide = (
        "findAll('html, dialog, #episode, .wide, .scroll').filter((e) => e.scrollWidth > e.clientWidth)"
    )
    page.open()
    assert page.value(too_wide) == []
    page.click("tr[data-task] a")
    assert page.value(too_wide) == []
    page.open(f"episode={page.shown[0]}")
    places = set()
    for _ in range(7):
        page.click("[data-step='1']")
        places.add(page.value("JSON.stringify(find('[data-step=\"1\"]').getBoundingClientRect())"))
        assert page.value(too_wide) == []
    assert len(places) == 1
    assert page.one("#position").text == "8 of 8"


def test_an_episode_shows_its_steps_reasoning_asides_tokens_and_time(page, at, home, ids):
    page.open(f"episode={at(0, 1)}")
    shown = page.value("pane.innerText.toWellFormed()")
    for text in (
        "Step 1 · gpt-x · 1,200 tokens in (1,000 cached), 34 out",
        "Step 2 · tokens not counted",
        "Not said to the customer: One moment.",
        "1,200 in, 34 out",
        "1.50 s",
        "control 2 of 5",
    ):
        assert text in shown
    assert "First the order." not in shown
    page.click(".reasoning summary")
    assert page.one(".reasoning pre").text == "First the order."
    saved = json.loads((home / f"new/{DOMAIN}/run1/{ids[0]}.json").read_text("utf-8"))
    results = [json.loads(text) for text in page.texts(".turn .call pre:last-child")]
    assert results == [call["result"] for call in calls_in(saved["conversation"])]
    assert "</script><script>" in page.texts("section > .call pre")[1]


def test_results_from_before_events_show_their_turns_and_steps(browser, tmp_path):
    for name in (DOMAIN, "pull_starter"):
        shutil.copytree(CHECKOUT / "tests/released/format1" / name, tmp_path / name)
    assert main(["report", str(tmp_path)]) == 0
    page = Page(browser, tmp_path / "report.html").open()
    addresses = page.shown
    page.open(f"episode={addresses[0]}")
    saved = json.loads(Path(tmp_path, DOMAIN, "run1/1-cancel_order.json").read_text("utf-8"))
    assert page.texts(".said") == [item["content"] for item in saved["conversation"]]
    assert len(page.all(".turn .call")) == saved["tool_calls"]
    page.open(f"episode={addresses[-1]}")
    assert page.texts("#episode h3") == ["Steps"]
    assert page.texts("#episode td")[0] == "1"
