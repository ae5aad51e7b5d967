"""A library's desk: a small world of typed tools, and a folder of tasks for it that a test can edit."""

import json
from pathlib import Path

DOMAIN = "desk:WORLD"
HOME = Path("data/domains/desk")
WORLD = '''
    from datetime import date, timedelta
    from pathlib import Path
    from typing import Annotated

    from pytest_statebench import Database, Record, Table, World, tool

    class Loan(Record):
        loan_id: str
        due: date
        fine_id: str | None = None

    class Fine(Record):
        fine_id: str
        amount: int

    class Desk(Database):
        loans: Annotated[dict[str, Loan], Table("loan_id")]
        fines: Annotated[dict[str, Fine], Table("fine_id")] = {}

    def get_loan(desk: Desk, loan_id: str):
        """Look up a loan."""
        return desk.loans[loan_id]

    @tool(writes=True)
    def renew(desk: Desk, loan_id: str, days: int = 7):
        """Renew a loan."""
        desk.loans[loan_id].due += timedelta(days)

    def charge(desk: Desk, loan_id: str, amount: int):
        """Charge a fine."""
        fine = Fine(fine_id=f"F-{len(desk.fines) + 1}", amount=amount)
        desk.fines[fine.fine_id], desk.loans[loan_id].fine_id = fine, fine.fine_id

    def take_back(desk: Desk, loan_id: str):
        """End a loan."""
        del desk.loans[loan_id]

    WORLD = World(
        name="desk",
        database=Desk,
        tools=[get_loan, renew, charge, take_back],
        agent_prompt="You work at a desk.",
        customer_role="a member",
        customer_profile=lambda desk, user_id: {},
        data=Path("data"),
    )
'''
DATABASE = {"loans": [{"loan_id": name, "due": "2026-06-01"} for name in ("L-1", "L-2")]}


def task(name, **keys):
    """It asks for a renewal, in words that no task of another name has."""
    due = {"entity_type": "loans", "record_key": "L-1", "field": "due", "expected_value": "2026-06-08"}
    return {
        "task_id": name,
        "user_id": "M-1",
        "opening_message": f"Renew L-1, says {name}.",
        "task_summary": "It is renewed.",
        "task_env_path": f"domains/desk/task_envs/{name}.json",
        "user_simulator": {"user_sim_context": "You read slowly."},
        "state_requirements": [due],
        "customer_script": {},
        "solution": [{"calls": [{"name": "renew", "arguments": {"loan_id": "L-1"}}], "text": "Done."}],
    } | keys


def write_task(project, name, database=DATABASE, **keys):
    project.write(HOME / f"tasks/{name}.json", json.dumps(task(name, **keys), indent=1, ensure_ascii=False))
    project.write(HOME / f"task_envs/{name}.json", json.dumps(database))


def lock(project, train=()):
    """With every task but `train` in the test split."""
    names = sorted(path.stem for path in HOME.glob("tasks/*"))
    splits = {"train": list(train), "test": [name for name in names if name not in train]}
    project.write(HOME / "splits/train_test.json", json.dumps({"splits": splits}))
    return project.statebench("lock", "--domain", DOMAIN)


def run(project, *args, **options):
    defaults = {"domain": DOMAIN, "protocol": "offline", "agent_class": "reference", "num_runs": 1}
    return project.pytest("--tb=no", *args, **defaults | options)
