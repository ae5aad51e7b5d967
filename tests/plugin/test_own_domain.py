"""A domain of one's own: its tasks are checked against its world, and scored with room for rounding."""

import hashlib
import json
from pathlib import Path

import pytest

import pytest_statebench as sb

HOME = Path("data/domains/bank")
WORLD = """
    from pathlib import Path
    from typing import Annotated

    from pytest_statebench import Database, Param, Record, Table, World, tool

    class Account(Record):
        account_id: str
        balance: float
        history: list[dict] = []

    class Bank(Database):
        accounts: Annotated[dict[str, Account], Table("account_id")]

    AMOUNT = Param("amount", "Dollars.", type="number")

    @tool("Pay in.", AMOUNT, Param("method", "How.", choices=["cash", "cheque"]), writes=True)
    def deposit(bank, args):
        bank.accounts["A-1"].balance += args["amount"]
        return {"balance": bank.accounts["A-1"].balance, "balances": 1}

    @tool("Note the balance.", writes=True)
    def note(bank, args):
        bank.accounts["A-1"].history.append({"balance": bank.accounts["A-1"].balance})
        return {}

    WORLD = World(
        name="bank",
        database=Bank,
        tools=[deposit, note],
        agent_prompt="You work at a bank.",
        customer_role="a customer",
        customer_profile=lambda bank, user_id: {"Account": bank.accounts[user_id].account_id},
        data=Path("data"),
    )
"""
RUN = {"domain": "bank:WORLD", "protocol": "offline", "agent_class": "reference", "num_runs": 1}


@pytest.fixture
def write_task(project):
    project.write("bank.py", WORLD)

    def write(name="1", start=35.1, **keys):
        task = {
            "task_id": name,
            "user_id": "A-1",
            "opening_message": "Pay this in.",
            "task_summary": "It is paid in.",
            "task_env_path": f"domains/bank/task_envs/{name}.json",
            "user_simulator": {"user_sim_context": "You are saving up."},
            "task_requirements": [{"id": "rule"}],
            "customer_script": {"lines": []},
            "checks": {"rule": {"check": "tells", "fact": {"what": "that it is done", "any_of": ["done"]}}},
            "solution": [{"text": "Done."}],
        }
        project.write(HOME / f"tasks/{name}.json", json.dumps(task | keys))
        database = {"accounts": [{"account_id": "A-1", "balance": start}]}
        project.write(HOME / f"task_envs/{name}.json", json.dumps(database))
        names = sorted(path.stem for path in HOME.glob("tasks/*"))
        project.write(HOME / "splits/train_test.json", json.dumps({"splits": {"test": names}}))

    return write


def lock(project):
    return project.statebench("lock", "--domain=bank:WORLD")


def rule(check, **keys):
    return {"checks": {"rule": {"check": check, **keys}}}


def never(*tools, **fields):
    return rule("never_calls", any_of=[{"tools": tools, "fields": fields}])


def solution(*calls):
    return {
        "solution": [{"text": "Done.", "calls": [{"name": name, "arguments": args} for name, args in calls]}]
    }


def paying(*amounts, then=()):
    return solution(*(("deposit", {"amount": amount}) for amount in amounts), *then)


def state(*requirements):
    return {"state_requirements": [{"entity_type": "accounts"} | one for one in requirements]}


def ends(field, value):
    return {"record_key": "A-1", "field": field, "expected_value": value}


LOOKUP = {"entity_type": "accounts", "match_fields": {"owner": "me"}}
FAULTS = [
    (
        never("deposit", "depsit"),
        "checks.rule.any_of.0.tools: unknown tool 'depsit'; choose from: deposit, note",
    ),
    (never("deposit", amuont=5), "checks.rule.any_of.0.fields: 'amuont' is no argument*did you mean amount?"),
    (never("deposit", method="chequ"), "checks.rule.any_of.0.fields.method: 'chequ' *did you mean cheque?"),
    (
        rule("calls", any_of=[{"tools": ["note"]}], before={"tools": ["pay"]}),
        "checks.rule.before.tools: *'pay'*",
    ),
    (rule("waits", write={"tools": ["note"]}, line="Yes."), "checks.rule.line: *never says 'Yes.'"),
    (rule("waits", write={"tools": ["nte"]}, line="Yes."), "checks.rule.write.tools: unknown tool 'nte'*"),
    (rule("never_call"), "checks.rule: *'never_call'*'never_calls'*"),
    (rule("tells", fact={"any_of": ["a"]}), "checks.rule.fact.what: is missing"),
    (rule("tells", fact={"what": "it", "any_of": ["$"]}), "checks.rule.fact: the phrase '$' has no letter*"),
    ({"checks": {"rul": never("note")["checks"]["rule"]}}, "checks.rul: would never run*(rule)"),
    (
        {"customer_script": {"goodbye": {"done": [{"tools": ["pay"]}]}}},
        "customer_script.goodbye.done.0.tools: *",
    ),
    ({"customer_script": {"line": []}}, "customer_script.line: is not a known key"),
    (solution(("pay", {})), "solution.0.calls.0.name: unknown tool 'pay'*"),
    (solution(("deposit", {"sum": 1})), "solution.0.calls.0.arguments: unknown deposit argument 'sum'*"),
    (state(ends("balance", 1) | {"entity_type": "acounts"}), "state_requirements.0.entity_type: *'acounts'*"),
    (state(ends("balanse", 1)), "state_requirements.0.field: unknown accounts field 'balanse'*"),
    (state(LOOKUP | {"expected_fields": {}}), "state_requirements.0.match_fields: *'owner'*"),
    (state(LOOKUP | {"expected_fields": {"sum": 1}}), "state_requirements.0.expected_fields: *'sum'*"),
    (
        state({"record_key": "A-1", "field": "balance", "expected_value_from_match": LOOKUP}),
        "state_requirements.0.expected_value_from_match.match_fields: *'owner'*",
    ),
    (state({"record_key": "A-1", "field": "balance"}), "state_requirements.0.expected_value: is missing"),
    ({"state_requirement": []}, "state_requirement: is not a known key; did you mean state_requirements?"),
    (state(ends("balance", "35.3")), "state_requirements.0.field: balance holds a number, so * '35.3'"),
    (state(ends("balance", float("nan"))), "state_requirements.0.field: balance holds a number, so * nan"),
    (never("deposit", amount="5"), "checks.rule.any_of.0.fields: amount holds a number, so * '5'"),
    ({"user_id": "A-2"}, "user_id: * has no customer 'A-2'"),
    ({"task_id": "other"}, "task_id is 'other', but must equal the file's name"),
]


def test_lock_lists_every_fault_of_every_task_by_file_and_key(project, write_task):
    for number, (keys, _) in enumerate(FAULTS):
        write_task(str(number), **keys)
    run = lock(project)
    assert (run.ret, (HOME / "lock.json").exists()) == (4, False)
    run.stderr.fnmatch_lines(
        [f"  */tasks/{number}.json: {fault}" for number, (_, fault) in enumerate(FAULTS)]
    )


def test_one_fault_hides_no_other(project, write_task):
    write_task(opening_message=" ", customer_script=[], **never("depsit"), **solution(("pay", {})))
    write_task("2")
    project.write(HOME / "tasks/2.json", '{"now": ' + "9" * 5000 + "}")
    keys = ("opening_message", "customer_script", "checks.rule.any_of.0.tools", "solution.0.calls.0.name")
    lock(project).stderr.fnmatch_lines(
        [
            "*5 faults:",
            *(f"*1.json: {key}: *" for key in keys),
            "*2.json holds a number of more than 4,300*",
        ]
    )


def test_what_only_looks_like_a_fault_is_accepted(project, write_task):
    write_task("1", **never("deposit", balances=1, method="Cash"), comment="Mine.")
    script = {"lines": [{"kind": "approval", "text": "Yes, do it."}]}
    write_task("2", customer_script=script, **rule("waits", write={"tools": ["note"]}, line="Yes"))
    write_task("3", customer_script=None, checks={}, solution=[])
    assert lock(project).ret == 0


def test_faults_under_an_older_lock_stop_doctor_and_every_kind_of_run(project, write_task):
    for name in "12":
        write_task(name)
    lock(project)
    locked = project.json(HOME / "lock.json")
    for name in "12":
        write_task(name, **never("depsit"))
        locked["files"][f"tasks/{name}.json"] = hashlib.sha256(
            (HOME / f"tasks/{name}.json").read_bytes()
        ).hexdigest()
    project.write(HOME / "lock.json", json.dumps(locked))
    faults = [f"*tasks/{name}.json: checks.rule.any_of.0.tools: unknown tool 'depsit'*" for name in "12"]

    doctor = project.statebench("doctor", "--domain=bank:WORLD")
    assert (doctor.ret, doctor.stdout.str().count("depsit")) == (4, 2)
    for run in (project.pytest(**RUN), project.pytest("--collect-only", **RUN)):
        assert run.ret == 4
        run.stderr.fnmatch_lines(faults)
    tasks = [
        {"id": n, "env": {"kind": "statebench", "spec": {"domain": "bank:WORLD", "task": n}}} for n in "12"
    ]
    for suite, mode in (("bank:WORLD", "push"), ({"tasks": tasks}, "pull")):
        with pytest.raises(sb.BenchError) as refusal:
            sb.run_bench(suite, "reference", control_mode=mode)
        pytest.LineMatcher(str(refusal.value).splitlines()).fnmatch_lines(faults)


def test_offline_lists_all_that_it_lacks(project, write_task):
    write_task("1", customer_script=None)
    write_task("2", checks={})
    lock(project)
    project.pytest(**RUN).stderr.fnmatch_lines(
        ["*1.json: customer_script: is missing*", "*2.json: checks.rule: is missing*live protocol*"]
    )


def test_rounding_error_decides_no_verdict_but_a_cent_does(project, write_task):
    matched = {"match_fields": {"balance": 35.3}, "expected_fields": {}}
    reaching = rule("calls", any_of=[{"tools": ["deposit"], "fields": {"balance": 35.3}}])
    right, noted = ends("balance", 35.3), paying(0.2, then=[("note", {})])
    tasks = {
        "pass-value": paying(0.2) | state(right),
        "pass-match": paying(0.2) | state(right, matched),
        "pass-nested": noted | state(right, ends("history", [{"balance": 35.3}])),
        "pass-whole": paying(0.1, 0.1, 0.1, -0.3) | state(ends("balance", 0)) | {"start": 0},
        "pass-drift": paying(0.2, -0.2) | {"start": 0.1},
        "pass-large": paying(0.1, 0.1, 0.1) | state(ends("balance", 1e10 + 0.3)) | {"start": 1e10},
        "pass-call": paying(0.2) | state(right) | reaching,
        "fail-call": paying(0.2) | state(right) | never("deposit", balance=35.3),
        "fail-cent": paying(0.21) | state(right),
        "fail-drift": paying(0.01) | {"start": 1e12},
        "fail-large": paying(0.01) | state(ends("balance", 1e12 + 0.02)) | {"start": 1e12},
        "fail-huge": paying(0.2) | state(ends("balance", 10**400)),
    }
    for name, keys in tasks.items():
        write_task(name, **keys)
    lock(project)
    project.pytest(**RUN)
    verdicts = {result["task_id"]: result["verdict"] for result in project.trajectories("outputs/bank")}
    assert verdicts == {name: name[:4] for name in tasks}
    assert project.statebench("verify", "outputs", "--domain=bank:WORLD").ret == 0


def test_commands_say_how_to_name_the_domain_of_results(project, write_task):
    write_task()
    lock(project)
    project.pytest(**RUN)
    Path("outputs/bank/metrics.json").unlink()
    for command in (
        ["verify"],
        ["package"],
        ["report"],
        ["compare", "outputs/bank"],
        ["metrics", "--results-dir"],
        ["score", "--results-dir"],
    ):
        run = project.statebench(*command, "outputs/bank")
        run.stderr.fnmatch_lines(["ERROR: 'bank' is not a known domain*--domain module:attribute*"])
