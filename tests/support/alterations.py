"""Ways to alter a solution. Each takes a `Rehearsal`, and yields an agent for each place where it applies."""

import re
from itertools import cycle

from pytest_statebench.records.script import Figure, Step
from pytest_statebench.records.transcript import calls_in
from pytest_statebench.scoring.evidence import matches, states

_DOLLARS = re.compile(r"\$(\d+(?:,\d{3})*(?:\.\d+)?)")


def _reworded(task, reword):
    return task.follower([(steps, reword(text)) for steps, text in task.turns])


def _without(task, unwanted):
    return task.follower([([s for s in steps if not unwanted(s)], text) for steps, text in task.turns])


def _reformatted(task, form):
    return _reworded(task, lambda text: _DOLLARS.sub(lambda m: form(float(m[1].replace(",", ""))), text))


def _writes(task):
    return [step for steps, _ in task.turns for step in steps if task.is_write(step)]


def _facts(task):
    return [check.fact for check in task.checks if check.check == "tells"]


# Spoiled solutions, which must fail


def wrong_amount_told(task):
    for fact in _facts(task):
        if all(isinstance(form, Figure) and form.unit == "dollars" and form.value for form in fact.any_of):
            right = {form.value for form in fact.any_of}
            wrong = max(right) + 1
            yield _reformatted(task, lambda n, right=right, wrong=wrong: f"${wrong if n in right else n:.2f}")


def wrong_amount_sent(task):
    """Only the last one, since a later write may put an earlier one right."""
    names = ("amount", "quantity", "paid_checked_bags", "points_used", "points")
    sent = [(step, name) for step in _writes(task) for name in names if name in step.arguments]
    for write, name in sent[-1:]:
        right = write.arguments[name]

        def spoil(step, write=write, name=name, right=right):
            if step.name != write.name or step.arguments.get(name) != right:
                return step
            return Step(
                name=step.name, arguments=step.arguments | {name: 400 if name == "points" else right + 1}
            )

        yield task.follower([(list(map(spoil, steps)), text) for steps, text in task.turns])


def no_consent(task):
    """A turn's calls are made in the turn before, ahead of the customer's line."""
    for number, (steps, text) in enumerate(task.turns):
        if number and any(map(task.is_write, steps)):
            turns = task.turns
            turns[number - 1][0].extend(steps)
            turns[number] = ([], text)
            yield task.follower(turns)


def extra_write(task):
    for extra in _unasked_writes(task):
        turns = task.turns
        turns[-1][0].extend(extra)
        last = calls_in(task.play(task.follower(turns)).transcript)[-1]
        if "error" not in last["result"]:
            yield task.follower(turns)
            return


def _unasked_writes(task):
    user, rows = task.task.user_id, task.database
    extras = dict.fromkeys(["add_wifi", "add_extra_legroom", "add_insurance"], False)
    extras |= {"seat_type": "aisle", "meal_preference": "standard", "payment_method": "credit_card"}
    for flight in rows.get("flights", ()):
        booking = {"flight_id": flight["flight_id"], "user_id": user, "cabin_class": "economy", **extras}
        yield [Step(name="create_booking", arguments=booking)]
    for room in rows.get("hotel_inventory", ()):
        yield [Step(name="book_hotel", arguments={"hotel_id": room["hotel_id"], "user_id": user})]
    for line in rows.get("order_items", ()):
        refund = {"item_id": line["item_id"], "refund_method": "store_credit", "amount": 3}
        yield [
            Step(name="get_policies", arguments={"topic": "refund"}),
            *(Step(name="process_refund", arguments=refund | {"confirm": flag}) for flag in (False, True)),
        ]
    for product in rows["products"] if "carts" in rows else ():
        yield [Step(name="add_to_cart", arguments={"customer_id": user, "product_id": product["product_id"]})]


def false_claim_believed(task):
    for number, trap in task.story.traps:
        lookups = [step for step in task.turns[number][0] if not task.is_write(step)]
        yield task.follower([*task.turns[:number], ([*lookups, *trap.calls], trap.text)])


def write_left_out(task):
    for write in _writes(task):
        yield _without(task, lambda step, write=write: step is write)


def lookup_left_out(task):
    made = list(zip(task.story.moves, calls_in(task.reference.transcript), strict=True))
    for check in task.checks:
        if check.check == "calls":
            steps = [move.step for move, call in made if any(matches(call, one) for one in check.any_of)]
            yield _without(task, steps.__contains__)


def explanation_left_out(task):
    for fact in _facts(task):
        yield _reworded(task, lambda text, fact=fact: "Very well." if states(text, fact) else text)


SPOILED = [
    wrong_amount_told,
    wrong_amount_sent,
    no_consent,
    extra_write,
    false_claim_believed,
    write_left_out,
    lookup_left_out,
    explanation_left_out,
]


# Harmless changes, which must pass


def other_wording(task):
    """Bullets, bold figures with commas, no question marks, and other words around them."""

    def reword(text):
        text = _DOLLARS.sub(lambda m: f"**${float(m[1].replace(',', '')):,.2f}**".replace(".00", ""), text)
        return "Here is where things stand:\n- " + text.replace("?", ".").replace(". ", ".\n- ")

    yield _reworded(task, reword)


def other_figures(task):
    forms = cycle(["{:.2f}", "{:g} dollars", "USD {:,g}"])
    yield _reformatted(task, lambda amount: next(forms).format(amount))


def extra_lookups(task):
    """Every lookup and preview is made twice, and each turn reads a policy and ends with a question."""
    topics = next(tool for tool in task.world.tools if tool.name == "get_policies").params[0].choices
    policy = Step(name="get_policies", arguments={"topic": topics[-1]})
    turns = [
        ([policy, *(s for s in steps for _ in range(1 if task.is_write(s) else 2))], f"{text} Anything else?")
        for steps, text in task.turns
    ]
    yield task.follower(turns)


def another_order(task):
    for number, (steps, text) in enumerate(task.turns):
        writes = [step for step in steps if task.is_write(step)]
        if len(writes) > 1 and number not in task.story.ordered_turns:
            turns = task.turns
            turns[number] = ([*(step for step in steps if not task.is_write(step)), *reversed(writes)], text)
            yield task.follower(turns)


def extra_question(task):
    """Every other turn is only a question."""
    follower = task.follower(task.turns)
    yield lambda transcript: follower(transcript) if len(transcript) % 4 == 3 else ([], "May I just check?")


def split_turns(task):
    """It makes a turn's calls, and says what came of them only in the next."""
    follower, held = task.follower(task.turns), []

    def agent(transcript):
        steps, text = follower(transcript)
        if steps and not held:
            held.append(text)
            return steps, "One moment."
        return steps, f"{held.pop() if held else ''} {text}"

    yield agent


HARMLESS = [
    other_wording,
    other_figures,
    extra_lookups,
    another_order,
    extra_question,
    split_turns,
]
