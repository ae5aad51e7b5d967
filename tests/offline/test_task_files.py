"""The schema and the reference of task files, and files as people save them."""

import json
import re
import unicodedata
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from pytest_statebench.data.domain import BUNDLED_DATA
from pytest_statebench.data.schema import task_schema

from support import desk
from support.desk import HOME, lock, write_task
from support.shared import CHECKOUT

SCHEMA = json.loads((BUNDLED_DATA / "task.schema.json").read_text("utf-8"))
VALIDATOR = Draft202012Validator(SCHEMA)


def telling(phrase):
    check = {"check": "tells", "fact": {"what": "where", "any_of": [phrase]}}
    return {"task_requirements": [{"id": "where"}], "checks": {"where": check}}


def test_the_shipped_schema_is_that_of_the_models():
    assert task_schema() == SCHEMA, "write it again with `statebench lock --domain travel`"
    Draft202012Validator.check_schema(SCHEMA)
    assert all(target.startswith("#/") for target in re.findall(r'"\$ref": "(.*?)"', json.dumps(SCHEMA)))


def test_the_bundled_tasks_fit_it():
    for path in sorted(BUNDLED_DATA.glob("domains/*/tasks/*.json"))[::10]:
        VALIDATOR.validate(json.loads(path.read_text("utf-8")))


def test_the_reference_has_every_key_of_every_part_and_marks_the_required_ones():
    tables = re.findall(r"(?:^\|.*\n)+", (CHECKOUT / "docs/task-files.md").read_text("utf-8"), re.MULTILINE)
    heads = [" ".join(row.split("|")[1] for row in table.splitlines()) for table in tables]
    for name, part in (SCHEMA["$defs"] | {"the task": SCHEMA}).items():
        required = part.get("required", ())
        keys = {f"**`{key}`**" if key in required else f"`{key}`" for key in part["properties"]}
        assert any(keys <= set(re.findall(r"\**`.+?`\**", head)) for head in heads), name


WRONG = [
    ({"opening_message": " "}, "opening_message: must not be blank"),
    ({"user_simulator": {}}, "user_simulator.user_sim_context: is missing"),
    ({"task_requirements": [{}]}, "task_requirements: every requirement needs an id"),
    ({"customer_script": {"line": []}}, "customer_script.line: is not a known key"),
    ({"checks": {"a": {"check": "tell"}}}, "checks.a: *'tell'*"),
    ({"solution": [{"calls": []}]}, "solution.0.text: is missing"),
    (
        {"state_requirements": [{"entity_type": "loans", "record_key": "L-1", "deleted": False}]},
        "state_requirements.0.deleted: *",
    ),
]
BEYOND_THE_SCHEMA = [
    ({"now": "15/06/2026"}, "now: *"),
    ({"task_env_path": "domains/desk/task_envs/gone.json"}, "task_env_path: there is no file *gone.json"),
    (
        {"user_simulator": {"user_sim_context": "a", "task_rule": []}},
        "user_simulator.task_rule: *task_rules?",
    ),
    (
        {"state_requirements": [{"entity_type": "loan", "record_key": "L-1", "deleted": True}]},
        "*entity_type: *'loan'*",
    ),
]


def test_a_wrong_file_is_named_with_its_key(project):
    project.write("desk.py", desk.WORLD)
    for number, (keys, _) in enumerate(WRONG + BEYOND_THE_SCHEMA):
        write_task(project, str(number), **keys)
    write_task(project, "98")
    project.write(HOME / "tasks/98.json", json.dumps(desk.task("98"))[:-1] + ', "state_requirements": []}')
    (HOME / "tasks/99.json").write_text(json.dumps(desk.task("é"), ensure_ascii=False), "cp1252")
    lock(project).stderr.fnmatch_lines(
        [
            *(
                f"*tasks/{number}.json: {fault}"
                for number, (_, fault) in enumerate(WRONG + BEYOND_THE_SCHEMA)
            ),
            "*98.json: state_requirements: is written twice*",
            "*99.json is not UTF-8*",
        ]
    )
    assert not any(VALIDATOR.is_valid(desk.task("1", **keys)) for keys, _ in WRONG)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: json.dumps({"$schema": "../../../task.schema.json"} | json.loads(text)).encode(),
    ],
    ids=["BOM and CRLF", "escapes and $schema"],
)
def test_however_a_file_is_saved_it_is_the_same_task(project, save):
    project.write("desk.py", desk.WORLD)
    solution = [desk.task("")["solution"][0] | {"text": "Voilà, au café."}]
    phrases = {"café": "au café", "decomposed": unicodedata.normalize("NFD", "Voilà, au"), "other": "au thé"}
    for name, phrase in phrases.items():
        write_task(project, name, solution=solution, **telling(phrase))

    def results(folder):
        lock(project)
        assert "data data, split test" in desk.run(project, output_dir=folder).stdout.str()
        return [
            (one["verdict"], one["task_digest"], one["conversation"]) for one in project.trajectories(folder)
        ]

    clean = results("clean")
    assert [verdict for verdict, *_ in clean] == ["pass", "pass", "fail"]
    for path in HOME.glob("task*/*.json"):
        path.write_bytes(save(path.read_text("utf-8")))
    assert results("saved") == clean
    assert project.json(Path(HOME, "tasks/../../../task.schema.json")) == SCHEMA
