"""Under the official protocol, Claude may be the agent and nothing else."""

import os

import pytest

from pytest_statebench.errors import BenchError

from support.anthropic_server import AnthropicServer, message, text, tool_use
from support.checkout import TAG, TEST_TASK
from support.server import in_turn


def test_its_tokens_go_under_state_benchs_keys(assemble, server):
    with AnthropicServer(in_turn(message(tool_use("tag_note", TAG)), message(text("Tagged.")))) as claude:
        os.environ.update(claude.env(["AGENT"]))
        result = assemble().play_and_score(TEST_TASK)
    assert result.verdict == "pass"
    assert {name: count for name, count in result.token_usage.items() if name.endswith("_tokens")} == {
        "input_tokens": 2400,
        "cached_input_tokens": 2000,
        "output_tokens": 100,
        "reasoning_output_tokens": 60,
        "total_tokens": 2500,
    }


def test_it_cannot_judge(assemble, server):
    os.environ["STATE_BENCH_EVAL_PROVIDER"] = "anthropic"
    with pytest.raises(BenchError, match="cannot be Claude; use the live protocol"):
        assemble()
