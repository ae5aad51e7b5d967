import pytest

import pytest_statebench as sb

SUITE = {"tasks": [{"id": name, "env": {"kind": "pays"}} for name in "ab"]}


class Pays:
    """Pays what it is asked for, but only a reward of 1 is the goal."""

    actions = ()

    def reset(self, spec):
        return None, None

    def step(self, state, action):
        return None, None, float(action), True, {"reached": action == 1}


def asking(*amounts):
    answers = iter(amounts)
    return lambda obs: next(answers)


@pytest.fixture(autouse=True)
def _pays(_isolated):
    sb.register_env("pays", Pays)


def test_only_a_real_improvement_is_kept():
    amounts = [(0, 0), (2, 2), (2, 2), (1, "void"), (1, 0), (9, 9), (1, 0.5)]
    policies, bases = [asking(*pair) for pair in amounts], []

    def propose(best, history):
        bases.append(policies.index(best))
        return policies[len(history)]

    found = sb.optimize(SUITE, policies[0], propose, rounds=6)
    assert [trial["kept"] for trial in found["history"]] == [True, True, False, False, True, False, True]
    assert bases == [0, 1, 1, 1, 4, 4]
    assert found["policy"] is policies[6]
    assert found["result"]["aggregate"]["mean_score"] == 0.75


def test_nothing_is_best_when_every_trial_has_a_void_row():
    found = sb.optimize(SUITE, asking(1, "void"), lambda best, history: None, rounds=5)
    assert (found["policy"], found["result"], len(found["history"])) == (None, None, 1)
