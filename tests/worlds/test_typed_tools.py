"""Tools that are declared by their types and their docstring."""

from datetime import date
from enum import Enum
from typing import Annotated, Any, Literal, TypedDict

import pytest
from pydantic import BaseModel, Field

import pytest_statebench as sb
from pytest_statebench.data.vocabulary import Vocabulary
from pytest_statebench.domains.environment import WorldEnvironment


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


class Address(BaseModel):
    street: str


class Parcel(sb.Record):
    parcel_id: str
    to: Address
    size: Size = Size.SMALL
    day: date | None = None


class Post(sb.Database):
    parcels: Annotated[dict[str, Parcel], sb.Table("parcel_id")]


def send(
    post: Post,
    day: date,
    size: Size | None = None,
    copy: Annotated[int, Field(ge=1, description="How many.")] = 1,
    to: Address | None = None,
    *,
    speed: Literal["slow", "fast"] = "slow",
    weight: float = Field(default=1, description="In kg."),
) -> Parcel:
    """Send the parcel.

    It leaves at noon.

    Args:
        post: Not for the agent.
        day: When it leaves.
    """
    parcel = post.parcels["P-1"]
    parcel.day, parcel.size = day, size or parcel.size
    if to:
        parcel.to.street = to.street
    return parcel


def world(*tools):
    return sb.World(
        name="post", database=Post, tools=tools, agent_prompt="", customer_role="", customer_profile=dict
    )


def environment(*tools):
    parcels = [{"parcel_id": "P-1", "to": {"street": "Rue Haute"}}]
    return WorldEnvironment(world(*tools), {"parcels": parcels}, "2026-01-01T09:00:00")


def test_the_schema_comes_from_the_types_and_the_docstring(snapshot):
    assert environment(send).tools == snapshot
    assert (
        environment(sb.tool(send)).tools
        == environment(sb.tool(writes=True)(send)).tools
        == environment(send).tools
    )


def test_arguments_arrive_as_their_types_and_results_and_changes_leave_as_json():
    env = environment(send)
    result = env.call("send", {"day": "2026-02-03", "size": "large", "copy": "2", "to": {"street": "Allée"}})
    assert result == {"parcel_id": "P-1", "to": {"street": "Allée"}, "size": "large", "day": "2026-02-03"}
    changes = env.diff().modified["parcels"]["P-1"]
    assert {name: change["new"] for name, change in changes.items()} | {"parcel_id": "P-1"} == result


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"day": None}, "day: "),
        ({"copy": 0}, "copy: "),
        ({"weight": "nan"}, "weight: "),
        ({"speed": "warp"}, "'slow' or 'fast'"),
        ({"to": {}}, "to.street: "),
        ({"post": {}}, "post: Extra"),
        ({"day_0": "2026-02-03"}, "day_0: Extra"),
        ({"speed": "\ud800"}, "do not fit"),
    ],
)
def test_arguments_that_do_not_fit_are_the_agents_error(arguments, named):
    env = environment(send)
    assert named in env.call("send", {"day": "2026-02-03"} | arguments)["error"]
    assert (env.failure, env.diff().is_empty()) == (None, True)


def test_a_validation_error_inside_the_tool_is_its_own_bug():
    def label(post):
        """Print a label."""
        return Address(street=None)

    with pytest.raises(sb.InfrastructureError, match="the tool label has a bug"):
        environment(label).call("label", {})


def test_a_tool_needs_no_database_and_any_result_is_an_object():
    def rules(topic: str) -> list[str]:
        """:param topic: Which."""
        return [topic, "error"]

    env = environment(sb.tool("The rules.")(rules))
    assert env.call("rules", {"topic": "size"}) == {"result": ["size", "error"]}
    assert env.tools[0]["parameters"]["properties"] == {"topic": {"type": "string", "description": "Which."}}


class Arguments(TypedDict):
    word: str


@pytest.mark.parametrize(
    ("hint", "gets"),
    [
        *((hint, {"word": "a"}) for hint in (dict, dict[str, Any], dict | None, Any, Arguments, "Unknown")),
        *((hint, "a") for hint in (str, "str", str | None, Literal["a"], Annotated[str, "x"])),
    ],
)
def test_with_a_description_alone_the_second_parameter_tells_the_two_forms_apart(hint, gets):
    def echo(post, word: hint):
        return {"got": word}

    assert environment(sb.tool("Echo.")(echo)).call("echo", {"word": "a"}) == {"got": gets}


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("def f(post): ...", "needs a docstring"),
        ("def f(post, x): 'Doc.'", "needs a type for its parameter x"),
        ("def f(post, **x: int): 'Doc.'", "gives each argument by its name"),
        ("async def f(post): 'Doc.'", "is async"),
        ("def f(post, x: 'Absent'): 'Doc.'", "does not define: name 'Absent'"),
        ("def f(post, x: Exception): 'Doc.'", "JSON cannot hold"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_by_name(source, problem):
    exec(source, names := {})
    with pytest.raises(sb.BenchError, match=f"the tool f .*{problem}"):
        world(names["f"])


def test_task_files_are_checked_against_its_choices_and_numbers():
    words = Vocabulary(world(send))
    assert words.choice_meant(["send"], "size", "lar" + "je") == "large"
    assert words.numeric_arguments == {("send", "copy"), ("send", "weight")}
