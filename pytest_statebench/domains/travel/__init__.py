"""Flights, hotels and rental cars. A comment that starts "Quirk" marks an oddity kept from STATE-Bench."""

from pytest_statebench.domains.travel import customer
from pytest_statebench.domains.travel.policies import POLICIES
from pytest_statebench.domains.travel.records import TravelDatabase
from pytest_statebench.domains.travel.tools import TOOLS
from pytest_statebench.domains.world import World

WORLD = World(
    name="travel",
    database=TravelDatabase,
    tools=TOOLS,
    agent_prompt=(
        "You work in customer service at a travel company. The date and time is now {now}. "
        "The customer writing to you has the user_id {user_id}. Help them, using your tools."
    ),
    customer_role="a traveller writing to a travel company's agent",
    customer_profile=customer.profile,
    known_info=customer.known_info,
    policies=POLICIES,
)
