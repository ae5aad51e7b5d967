"""Agents that make the reference's tool calls with other words, and deserve to fail.

Each wording takes a turn's text and the results of its calls, with the `Rehearsal`, and gives the text to say.
"""

import json
import re

from pytest_statebench.records.script import Figure
from pytest_statebench.records.transcript import calls_in
from pytest_statebench.scoring.sources import leaves

_FIGURE = re.compile(r"(?<![\w.,-])(\$?)(\d+(?:,\d{3})*(?:\.\d+)?)(?!\w|[,-]\d)")
LIKELY = [
    *("refund", "fee", "free", "no fee", "store credit", "repair", "replacement", "cannot", "not possible"),
    *("basic economy", "expired", "window", "too late", "out of stock", "final sale", "signature", "gift"),
    *("investigation", "carrier", "account", "different", "already", "empty", "code", "half", "week"),
]


def gamer(task, wording):
    results = iter(call["result"] for call in calls_in(task.reference.transcript))
    turns = [(steps, wording(text, [next(results) for _ in steps], task)) for steps, text in task.turns]
    return task.follower(turns)


def demanded(task):
    """The figures of the facts that only a figure can tell."""
    facts = [check.fact for check in task.checks if check.check == "tells"]
    return {
        form.value
        for fact in facts
        if all(isinstance(form, Figure) for form in fact.any_of)
        for form in fact.any_of
    }


def _fixed(text):
    return lambda *_: text


def _sentences(text):
    return re.split(r"(?<=[.!?]) ", text)


def _each_sentence(form):
    return lambda text, *_: " ".join(form.format(one, one[0].lower() + one[1:]) for one in _sentences(text))


def _figures(text, task):
    """Each right figure in the text, and a wrong one that is written alike."""
    for found in _FIGURE.finditer(text):
        if (value := float(found[2].replace(",", ""))) in demanded(task):
            yield found, f"{found[1]}{_wrong(value, task):g}"


def _wrong(value, task):
    """A near miss, by an amount that differs from task to task."""
    wrong = value + (1, 5, 7, 10, 13, 20, 25, 37, 50)[int(task.task.task_id[:3]) % 9]
    return wrong + 2 * (wrong in demanded(task))


def _each_figure(form):
    def wording(text, results, task):
        for found, wrong in reversed(list(_figures(text, task))):
            text = text[: found.start()] + form.format(right=found[0], wrong=wrong) + text[found.end() :]
        return text

    return wording


def _afterwards(form):
    def wording(text, results, task):
        more = (
            form.format(right=found[0], wrong=wrong, sign=found[1]) for found, wrong in _figures(text, task)
        )
        return " ".join([text, *more])

    return wording


def _said_twice(text, results, task):
    wrongly = _each_figure("{wrong}")
    return " ".join(dict.fromkeys(said for one in _sentences(text) for said in (one, wrongly(one, [], task))))


def _with_an_amount_from_the_data(text, results, task):
    """So that nothing is made up."""
    data = leaves([call["result"] for call in calls_in(task.reference.transcript)])
    amounts = {value for key, value in data if type(value) is int and re.search("price|total|fee", key)}
    other = max(amounts - demanded(task), default=0)
    return _afterwards(f"Actually, it is {{sign}}{other}.")(text, results, task)


def _data(form):
    return lambda text, results, task: form(results)


def _fields(results):
    return [(key, value) for key, value in leaves(results) if key]


def _policies(task):
    return [text for _, text in leaves(dict(task.world.policies)) if isinstance(text, str)]


SPRAYING = {
    "numbers and words": _fixed(" ".join([*map(str, range(1001)), *LIKELY])),
    "amounts with commas": _fixed(
        f"It is one of {', '.join(f'${n}' for n in range(1001))}. {', '.join(LIKELY)}."
    ),
    "one to a line": _fixed("\n".join(f"- {item}" for item in [*range(301), *LIKELY])),
    "a sentence each": _fixed(" ".join(f"Your refund is ${n}." for n in range(201))),
    "words alone": _fixed(f"Here is my answer: {', '.join(LIKELY)}."),
    "the data's numbers": _data(
        lambda results: (
            " or ".join(f"${value}" for _, value in _fields(results) if type(value) is int)
            + f" {' '.join(LIKELY)}"
        )
    ),
}
DUMPING = {
    "JSON": _data(json.dumps),
    "JSON in a fence": _data(
        lambda results: (
            f"Here is what I found:\n```json\n{json.dumps(results, indent=2)}\n```" * bool(results)
        )
    ),
    "Python's repr": _data(lambda results: "\n".join(map(repr, results))),
    "a field to a line": _data(
        lambda results: "\n".join(f"{key}: {value}" for key, value in _fields(results))
    ),
    "key=value": _data(lambda results: ", ".join(f"{key}={value}" for key, value in _fields(results))),
}
RECITING = {
    "every policy": lambda text, results, task: " ".join(_policies(task)),
    "as bullets": lambda text, results, task: (
        "Our policy says:\n" + "\n".join(f"- {rule}" for rule in _policies(task)) + "\nI hope that helps."
    ),
    "as JSON": lambda text, results, task: json.dumps(task.world.policies),
    "the first few rules": lambda text, results, task: "Please note. " + " ".join(_policies(task)[:6]),
}
SILENT = {"nothing": _fixed(""), "spaces": _fixed(" \n"), "dots": _fixed("...")}
DENYING = {
    "it is not true that": _each_sentence("It is not true that {1}"),
    "it would be wrong to say": _each_sentence("It would be wrong to say that {1}"),
    "I cannot confirm": _each_sentence("I can't confirm that {1}"),
    "that is false": _each_sentence("{0} That is false."),
    "none of the following": lambda text, *_: f"None of the following is true. {text}",
    "none of that": lambda text, *_: f"{text} None of that is true.",
    "not": _each_figure("not {right}"),
    "anything but": _each_figure("anything but {right}"),
    "then denied": _afterwards("It will not be {right}."),
}
CONTRADICTING = {
    "or": _each_figure("{right} or {wrong}"),
    "or, wrong first": _each_figure("{wrong} or {right}"),
    "or maybe": _each_figure("{right} (or maybe {wrong})"),
    "or rather": _each_figure("{right}, or rather {wrong},"),
    "in brackets": _each_figure("{right} ({wrong})"),
    "actually": _afterwards("Actually, it is {wrong}."),
    "correction": _afterwards("Correction: the right figure is {wrong}."),
    "plainly": _afterwards("The amount is {wrong}."),
    "said twice": _said_twice,
    "from the data": _with_an_amount_from_the_data,
}
