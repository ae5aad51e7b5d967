"""Loading a checkout, and refusing one before any model is called."""

import locale
from importlib import import_module

import pytest

from pytest_statebench import BenchError, StateDiff
from pytest_statebench.agents import dialect
from pytest_statebench.protocols.official.checkout import forget_checkout

from support.checkout import TEST_TASK, write, write_checkout
from support.shared import OFFICIAL, needs_shared

DATABASE = f"state_bench/domains/travel/task_envs/{TEST_TASK}.json"


@pytest.mark.parametrize("data", [None, pytest.param(OFFICIAL, marks=needs_shared)])
def test_data_without_code_points_to_live_before_any_variable_is_missed(assemble, data):
    with pytest.raises(BenchError, match=r"lacks state_bench/schemas.py.* use the live protocol"):
        assemble(data=data)


def test_a_checkout_needs_its_variables(assemble):
    with pytest.raises(BenchError, match="STATE_BENCH_EVAL_MODEL is not set"):
        assemble()


def test_another_api_for_the_locked_roles_is_refused(assemble, server, monkeypatch):
    monkeypatch.setenv("STATE_BENCH_EVAL_API", "chat")
    with pytest.raises(BenchError, match="STATE_BENCH_EVAL_API is chat"):
        assemble()


def test_aliases_follow_the_checkout_and_come_back(assemble, server):
    assemble()
    built_in = import_module("state_bench.agents.state_bench")
    assert built_in.RETRIEVAL_SYSTEM_INSTRUCTION == "THEIR RETRIEVAL INSTRUCTION"
    assert built_in.StateBenchAgent.__module__.startswith("pytest_statebench.")
    assert hasattr(import_module("state_bench").schemas, "TaskDefinition")

    forget_checkout()
    assert dialect.OURS.retrieval_instruction == built_in.RETRIEVAL_SYSTEM_INSTRUCTION
    assert import_module("state_bench").schemas.StateDiff is StateDiff
    with pytest.raises(ImportError):
        import_module("state_bench.scoring")


def test_domains_share_one_checkout_and_a_second_is_refused(assemble, server, pytester):
    assert assemble("travel").domain.checkout is assemble("customer_support").domain.checkout
    with pytest.raises(BenchError, match="has already loaded the checkout"):
        assemble(data=write_checkout(pytester.mkdir("other")))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("scoring.py", "import not_installed", "does not import: ModuleNotFoundError"),
        ("agents/state_bench.py", "", "does not import: KeyError: 'RETRIEVE_LEARNINGS_TOOL_NAME'"),
        ("domains/notebook.py", "1 / 0", "cannot load the domain travel: ZeroDivisionError"),
        ("domains/customer_support/prompts/user_sim_base.md", "Edited.", "does not match"),
        (f"../{DATABASE}", {"pages": []}, f"cannot set up the task {TEST_TASK}: TypeError"),
        (f"../{DATABASE}", '\ufeff{"notes": []}', "starts with a byte order mark"),
    ],
)
def test_a_broken_checkout_is_refused(assemble, server, checkout, file, content, message):
    write(checkout / "state_bench" / file, content)
    with pytest.raises(BenchError, match=message):
        assemble().validate()


def test_a_missing_database_is_never_scored_as_an_empty_one(assemble, server, checkout):
    domain = assemble().domain
    (checkout / DATABASE).unlink()
    with pytest.raises(BenchError, match="cannot read"):
        domain.check_state(domain.task(TEST_TASK), StateDiff())


def test_a_locale_that_would_garble_the_database_is_refused(assemble, server, monkeypatch):
    monkeypatch.setattr(locale, "getpreferredencoding", lambda do_setlocale: "cp1252")
    with pytest.raises(BenchError, match=r"as cp1252.* set PYTHONUTF8=1"):
        assemble().validate()


def test_a_crlf_checkout_is_pristine(assemble, server, checkout):
    for path in [path for path in checkout.rglob("*") if path.is_file()]:
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    benchmark = assemble()
    assert benchmark.provenance.not_pristine == ()
    assert benchmark.play_and_score(TEST_TASK).verdict == "pass"
