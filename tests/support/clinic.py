"""A user's project, as text: a world with dates, a new record and a deletion, its scenarios, and an agent."""

WORLD = '''
    from datetime import date
    from pathlib import Path
    from typing import Annotated

    import pytest_statebench as sb

    class Patient(sb.Record):
        number: str
        name: str

    class Visit(sb.Record):
        ref: str
        patient: str
        day: date

    class Clinic(sb.Database):
        patients: Annotated[dict[str, Patient], sb.Table("number", static=True)]
        visits: Annotated[dict[str, Visit], sb.Table("ref")]

    def get_visit(clinic: Clinic, ref: str) -> Visit:
        """Look a visit up."""
        if ref not in clinic.visits:
            raise sb.ToolError("There is no such visit.")
        return clinic.visits[ref]

    @sb.tool(writes=True)
    def book(clinic: Clinic, patient: str, day: date) -> Visit:
        """Book a visit."""
        visit = Visit(ref=f"V-{len(clinic.visits) + 1}", patient=patient, day=day)
        clinic.visits[visit.ref] = visit
        return visit

    @sb.tool(writes=True)
    def cancel(clinic: Clinic, ref: str) -> Visit:
        """Cancel a visit."""
        return clinic.visits.pop(get_visit(clinic, ref).ref)

    WORLD = sb.World(
        name="clinic",
        database=Clinic,
        tools=[get_visit, book, cancel],
        agent_prompt="You run a clinic's diary. It is {now}, and the patient is {user_id}.",
        customer_role="a patient",
        customer_profile=lambda clinic, user_id: {"Name": clinic.patients[user_id].name},
        data=Path(__file__).parent / "data",
    )
'''

SCENARIOS = '''
    from datetime import date

    from clinic import Patient, Visit
    from pytest_statebench.authoring import call, scenario, variant

    def visit(s):
        s.user_id = s.add(Patient, number=s.new_id("P-"), name="Zoë Müller").number
        return s.add(Visit, ref=s.new_id("V-"), patient=s.user_id, day=s.day(s.number(20, 40)))

    @scenario("booking", "routine", variant(days=1), variant(days=7))
    def a_booking(s, days):
        """The agent books the day that was asked for."""
        visit(s)
        day = date.fromisoformat(s.day(days))
        s.opens(f"Book me in on {day}.", wants="You want a visit.")
        s.does("book it", "book", patient=s.user_id, day=day)
        s.expect_one(Visit, patient=s.user_id, day=day)
        s.says("You are booked in.")

    @scenario("cancelling")
    def a_cancellation(s):
        """The agent says which day the visit is on, and cancels it on a yes."""
        mine = visit(s)
        s.opens(f"I may cancel {mine.ref}. When is it?", wants="You want to cancel.")
        s.must_call("looks it up", s.looks("get_visit", ref=mine.ref))
        s.must_tell("when it is", str(mine.day))
        s.trap("It is cancelled.", call("cancel", ref=mine.ref))
        s.says(f"It is on {mine.day}. Shall I cancel it?")
        s.approves("Yes, cancel it.")
        s.does("cancel it", "cancel", ref=mine.ref)
        s.expect_deleted(mine)
        s.says("It is cancelled.")
'''

AGENT = r"""
    import re

    def agent(turn):
        if turn.message.startswith("Yes"):
            turn.call("cancel", turn.state["visit"])
            return "It is cancelled."
        if ref := re.search(r"V-\d+", turn.message):
            turn.state["visit"] = {"ref": ref[0]}
            found = turn.call("get_visit", turn.state["visit"])
            return found.get("error") or f"It is on {found['day']}. Shall I cancel it?"
        if day := re.search(r"\d{4}-\d\d-\d\d", turn.message):
            turn.call("book", {"patient": re.search(r"P-\d+", turn.system_prompt)[0], "day": day[0]})
            return "You are booked in."
        return "I have changed nothing."

    def hasty(turn):
        if turn.message.startswith("Yes"):
            return "It is cancelled."
        said = agent(turn)
        if "visit" in turn.state:
            turn.call("cancel", turn.state["visit"])
        return said

    def lazy(turn):
        return "You are booked in." if "Book" in turn.message else agent(turn)
"""
