import json
import shutil

import pytest

from pytest_statebench import load_domain
from pytest_statebench.data.lock import write_lock

from support.shop import task_id, write_data


@pytest.fixture
def domain(project):
    """Travel, cut down to a few of the bundled tasks, in the project's folder `data`."""
    bundled = load_domain("travel")
    writing = next(name for name in bundled.task_ids("test") if bundled.task(name).state_requirements)
    splits = {"train": bundled.task_ids("train")[:8], "test": [writing]}
    source = bundled.folder
    files = [
        folder / f"{task_id}.json"
        for task_id in (*splits["train"], *splits["test"])
        for folder in (source.tasks, source.databases, source.train_trajectories)
    ]
    for file in [*source.prompts.iterdir(), *(file for file in files if file.is_file())]:
        copy = project.path / "data" / file.relative_to(source.root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    project.write(
        project.path / "data" / source.splits.relative_to(source.root), json.dumps({"splits": splits})
    )
    domain = load_domain("travel", "data")
    write_lock(domain)
    return domain


@pytest.fixture
def learn(project, domain):
    def learn(agent, *options):
        return project.statebench("learn", "--domain=travel", "--data=data", "--agent-class", agent, *options)

    return learn


@pytest.fixture
def run(project, domain):
    """Play the test task once. Unless a test serves EVAL, the customer and the judge are the offline ones."""

    def run(agent, **options):
        return project.pytest(
            **{"domain": "travel", "data": "data", "num_runs": 1} | options, agent_class=agent
        )

    return run


@pytest.fixture
def shop(project):
    """Writes the tiny shop with a trajectory for each train task, in the project's folder `data`."""

    def shop(test, train):
        write_data(project.path / "data", test, train)
        for n in range(test + 1, test + train + 1):
            conversation = [{"role": "user", "content": f"Please cancel ORD-{n}."}]
            project.write(
                f"data/datasets/train_task_trajectories/customer_support/{task_id(n)}.json",
                json.dumps({"conversation": conversation}),
            )
        return load_domain("customer_support", "data")

    return shop
