"""What the simulated traveller knows about themselves."""

import re

from pytest_statebench.domains.travel.records import TravelDatabase
from pytest_statebench.records.task import Task


def profile(db: TravelDatabase, user_id: str) -> dict[str, object]:
    user = db.users[user_id]
    wishes = user.preferences
    return {
        "Name": user.name,
        "User id": user.user_id,
        "Loyalty tier": user.loyalty_tier,
        "Loyalty points": user.loyalty_points,
        "Budget": f"${user.budget}, a ceiling: never agree to spend more",
        "Meal": wishes.get("meal_preference") or "no preference",
        "Seat": wishes.get("seat_type") or "no preference",
        "Wants WiFi": "yes" if wishes.get("add_wifi") else "no",
        "Wants extra legroom": "yes" if wishes.get("add_extra_legroom") else "no",
        "Wants insurance": "yes" if wishes.get("add_insurance") else "no",
    }


def known_info(db: TravelDatabase, task: Task) -> list[str]:
    """The task's `known_info`, less the entries that only repeat the profile's name or user id."""
    user = db.users[task.user_id]
    label = r"(?:(?:your|my) )?(?:name|user[ _]?id)(?: is|:) "
    repeat = re.compile(
        rf"(?:{label})?(?:{re.escape(user.name)}|{re.escape(user.user_id)})\.?", re.IGNORECASE
    )
    return [entry for entry in task.user_simulator.known_info if not repeat.fullmatch(entry.strip())]
