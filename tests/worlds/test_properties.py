"""What holds in every built-in world, whatever an agent sends.

Hypothesis draws the arbitrary JSON and a seed. The seed then mixes that JSON with the sample's own ids into
a long episode: drawing every argument would leave too few calls to reach the writes behind their gates.
"""

import json
from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from pytest_statebench.domains import BUILT_IN, find_world
from pytest_statebench.domains.environment import WorldEnvironment

NOW = "2026-06-15T10:00:00"
AWKWARD = [
    None,
    True,
    0,
    -1,
    2.5,
    20.0,
    1e30,
    "",
    " ",
    "20",
    "nan",
    "9" * 400,
    "\ud800",
    [],
    [[]],
    {},
    {"": []},
]
NUMBERS = [1, 2, 3, 20, 500, 5000]
# It works in stages, and as in STATE-Bench an error in one does not undo those before it.
WRITES_DESPITE_AN_ERROR = {"update_booking"}

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)


def episodes(count):
    seeded = settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # A smaller seed is no simpler, and a failure names its call anyway.
        suppress_health_check=[HealthCheck.too_slow],
    )
    drawn = given(junk=st.lists(json_values, min_size=4, max_size=8), seed=st.integers(0, 2**32))
    return lambda play: seeded(drawn(play))


class Sample:
    """A world with its sample database, and a maker of calls to it."""

    def __init__(self, name):
        self.world = find_world(name)
        self.document = json.loads((Path(__file__).parent / "samples" / f"{name}.json").read_bytes())
        self.tools = {tool.name: tool for tool in self.world.tools}
        self.writers = {tool.name for tool in self.world.tools if tool.writes}
        self.columns = defaultdict(list)
        for rows in self.document.values():
            for row in rows:
                for column, value in row.items():
                    self.columns[column].append(value)

    def plausible(self, param):
        if param.choices:
            return param.choices
        if param.type == "boolean":
            return [True, False]
        if param.type in ("integer", "number"):
            return NUMBERS
        if param.type == "array":
            return [[value] for value in self.columns[param.name.removesuffix("s")]]
        return self.columns[param.name.removeprefix("new_")] or self.columns["name"]

    def environment(self):
        return WorldEnvironment(self.world, self.document, NOW)

    def calls(self, junk, seed):
        """A few calls against closed gates, then every policy read, then many calls."""
        random, junk = Random(seed), junk + AWKWARD
        topics = self.tools["get_policies"].params[0].choices
        return [
            *self._attempts(random, junk, 10),
            *(("get_policies", {"topic": topic}) for topic in topics),
            *self._attempts(random, junk, 100),
        ]

    def _attempts(self, random, junk, count):
        weights = [3 if tool.writes else 1 for tool in self.world.tools]
        subject = {}  # Kept for a while, so that one call can build on another: add an item, then edit it.
        for tool in random.choices(self.world.tools, weights, k=count):
            noise, arguments = random.choice([0, 0, 0.2, 0.6]), {}
            for param in tool.params:
                key = param.name, tuple(param.choices)
                if key not in subject or random.random() < 0.3:
                    subject[key] = random.choice(self.plausible(param))
                if random.random() >= (noise / 4 if param.required else 0.4):
                    arguments[param.name] = random.choice(junk) if random.random() < noise else subject[key]
            yield tool.name, arguments
            if any(param.name == "confirm" for param in tool.params) and random.random() < 0.8:
                yield tool.name, arguments | {"confirm": True}


@pytest.fixture(scope="module", params=BUILT_IN)
def sample(request):
    return Sample(request.param)


def test_no_arguments_make_a_tool_raise_and_only_a_successful_write_changes_state(sample):
    wrote, answered = set(), set()

    def play(junk, seed):
        env = sample.environment()
        before = env.snapshot()
        for name, arguments in sample.calls(junk, seed):
            result = env.call(name, arguments)
            json.dumps(result, allow_nan=False)
            if "error" not in result:
                answered.add(name)
            if (after := env.snapshot()) != before:
                assert name in sample.writers, f"the read {name}({arguments}) changed the state"
                if "error" in result:
                    assert name in WRITES_DESPITE_AN_ERROR, (
                        f"{name}({arguments}) failed, yet changed the state"
                    )
                else:
                    wrote.add(name)
            before = after

    # Reach is shown on fixed seeds, because Hypothesis's draws vary with the modules that are imported.
    for seed in range(50):
        play([], seed)
        if wrote == sample.writers and answered == sample.tools.keys():
            break
    assert wrote == sample.writers
    assert answered == sample.tools.keys()
    episodes(15)(play)()


def scribble(value):
    """Empty every list and object in `value`."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            scribble(item)
        value.clear()


def test_two_environments_share_no_state(sample):
    document = deepcopy(sample.document)

    @episodes(3)
    def play(junk, seed):
        first, second = sample.environment(), sample.environment()
        start, calls = deepcopy(second.snapshot()), sample.calls(junk, seed)
        for name, arguments in calls:
            scribble(first.call(name, arguments))
        scribble(first.snapshot())
        assert not first.diff().is_empty()
        assert second.snapshot() == start
        assert sample.document == document

        # A gate or a ticket that leaked would show as a different answer.
        assert [second.call(*call) for call in calls] == [call["result"] for call in first.calls]
        assert second.snapshot() == first.snapshot()

    play()


def mutable_ids(value):
    if isinstance(value, BaseModel):
        value = vars(value)
    if not isinstance(value, dict | list | set):
        return set()
    return {id(value)}.union(*map(mutable_ids, value.values() if isinstance(value, dict) else value))


def test_two_databases_share_no_object_with_each_other_or_their_file(sample):
    first, second = (sample.world.database.load(sample.document, NOW) for _ in range(2))
    assert mutable_ids(first).isdisjoint(mutable_ids(second) | mutable_ids(sample.document))
