"""Every kind of agent, with a model as the customer and the judges."""

import json
from contextlib import nullcontext

import pytest

from support import shop
from support.checkout import TAG, play
from support.server import call, say
from support.services import example_service

KINDS = ["function", "openai_agents", "pydantic_ai", "langgraph", "http_example.mjs", "a2a_example.py"]


def following(steps):
    """An agent's model that makes these calls and then speaks. With no tools on offer, it writes them as JSON."""

    def answer(request):
        items = request.body.get("messages") or request.body["input"]
        made = sum(
            item.get("role") == "tool" or "output" in item or str(item.get("content")).startswith("Tool '")
            for item in items
        )
        if made == len(steps):
            return say("That is done.")
        name, arguments = steps[made]
        return (
            call(name, arguments)
            if "tools" in request.body
            else say(json.dumps({"name": name, "arguments": arguments}))
        )

    return answer


@pytest.mark.usefixtures("_frameworks")
@pytest.mark.parametrize("kind", KINDS)
def test_live_and_official(project, provider, checkout, kind):
    model, data = provider(following(shop.solution(1))), shop.write_data(project.path / "data", test=1)
    with (
        example_service(kind, model) if "." in kind else nullcontext(f"agents.{kind}_example:agent") as agent
    ):
        others = project.serve(shop.Model(), ["EVAL"])
        gated = {"agent": agent, "num_runs": 1, "min_pass_rate": 1}
        assert project.pytest(domain="customer_support", data=data, protocol="live", **gated).ret == 0

        model.handler, others.handler = following([("tag_note", TAG)]), play()
        assert project.pytest(domain="travel", data=checkout, protocol="official", **gated).ret == 0
    assert project.metrics("outputs/travel")["cost"]["agent"]["usd"] > 0
