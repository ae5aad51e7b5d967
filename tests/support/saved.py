"""Results folders for the commands that read them, played by the real benchmark without pytest's overhead."""

import hashlib
import shutil
from functools import partial

import pytest_statebench as sb
from pytest_statebench.agents.base import AgentTurnResponse
from pytest_statebench.data.folder import CUSTOMER_PROMPT, JUDGE_PROMPTS
from pytest_statebench.files import read_json, write_json
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.records.result import Result
from pytest_statebench.results.metrics import Plan
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.settings import Settings

from support.reference import reference_step

DOMAIN = "customer_support"
MARKUP = '</script><script>document.title = "ran"</script><img src=x onerror="document.title = 1"> *a|b*'

_OUR_KEYS = list(Result.model_fields)[list(Result.model_fields).index("format_version") :]


def writing_tasks(count):
    """Bundled test tasks that cannot be passed without changing the database."""
    domain = sb.load_domain(DOMAIN)
    tasks = (domain.task(task_id) for task_id in domain.task_ids("test"))
    return [task for task in tasks if not domain.check_state(task, sb.StateDiff()).met][:count]


class Scripted(sb.BaseAgent):
    """Plays the task's solution, except where `instead(conversation)` returns a step."""

    def __init__(self, task, instead=lambda conversation: None):
        super().__init__()
        self._task, self._instead = task, instead

    def generate_next_turn(self, *, system_prompt, conversation, tools):
        return self._instead(conversation) or reference_step(self._task, conversation)


def saying(text):
    return lambda task, env: Scripted(task, lambda conversation: AgentTurnResponse(text))


def raising(error):
    """After its first turn, so that the episode has tool calls to replay."""

    def instead(conversation):
        if sum(item["role"] == "user" for item in conversation) > 1:
            raise error

    return lambda task, env: Scripted(task, instead)


def play(path, tasks, runs=1, agents=None, judges=None, **settings):
    """`agents` maps (position of the task, run) to `make(task, env)`, and `judges` to a judge."""
    names = tuple(task.task_id for task in tasks)
    benchmark = AgentConversations.assemble(
        Settings(protocol="offline", agent="reference", tasks=names, num_runs=runs, **settings), DOMAIN
    )
    benchmark.provenance = benchmark.provenance.model_copy(update={"subset": True, "last_run": runs})
    folder, domain = ResultsFolder(path), benchmark.domain
    for position, task in enumerate(map(domain.task, names)):
        for run in range(1, runs + 1):
            episode = benchmark.episode(Slot(task.task_id, run))
            agent = (agents or {}).get((position, run), lambda task, env: Scripted(task))(task, episode.env)
            episode.admit(partial(benchmark.wrap, agent, episode, run, None))
            folder.save(
                benchmark.score(episode.play(), Given(judge=(judges or {}).get((position, run)))), run
            )
    split = benchmark.provenance.split
    slots = [Slot(name, run) for name in names for run in range(1, runs + 1)]
    folder.write_metrics(folder.rows(), Plan(DOMAIN, split, domain.task_ids(split), slots))
    return folder


def edit(path, change):
    document = read_json(path)
    change(document)
    write_json(path, document)


def in_their_layout(root, tasks):
    """Bundled tasks as the test split of a STATE-Bench data folder, with code that must never be imported."""
    ours, home = sb.load_domain(DOMAIN), f"state_bench/domains/{DOMAIN}"
    for task in tasks:
        database = f"{home}/task_envs/{task.task_id}.json"
        write_json(root / database, ours.database(task))
        write_json(
            root / home / f"tasks/{task.task_id}.json", task.model_dump() | {"task_env_path": database}
        )
    splits = {"train": [], "test": [task.task_id for task in tasks]}
    write_json(root / home / "splits/train_test.json", {"splits": splits})
    prompts = shutil.copytree(ours.folder.prompts, root / home / "prompts")

    def locked(*names):
        hashes = {
            f"{DOMAIN}/{name}": hashlib.sha256((prompts / name).read_bytes()).hexdigest() for name in names
        }
        return {"prompt_hashes": hashes}

    lock = {"simulator": locked(CUSTOMER_PROMPT), "judge": locked(*JUDGE_PROMPTS)}
    write_json(root / "state_bench/configs/eval_protocols/gpt54.json", lock)
    for name in ("__init__.py", "domain.py", "schemas.py", "scoring.py"):
        (root / "state_bench" / name).write_text("raise SystemExit('the data folder was imported')")
    return root


def as_theirs(folder):
    """Strip a folder of ours down to what STATE-Bench writes."""
    for slot in folder.slots():
        edit(folder.file(slot), lambda document: [document.pop(key, None) for key in _OUR_KEYS])
    metrics = read_json(folder.path / "metrics.json")
    theirs = dict(list(metrics.items())[: list(metrics).index("format_version")])
    theirs["metrics"] = {name: value or 0.0 for name, value in metrics["metrics"].items()}
    write_json(folder.path / "metrics.json", theirs)
