"""The parts of `StateBenchAgent` that the official protocol takes from STATE-Bench instead."""

from dataclasses import dataclass

from pytest_statebench.records.transcript import Json


@dataclass(frozen=True)
class Dialect:
    retrieval_tool_name: str
    retrieval_tool_schema: Json
    retrieval_instruction: str
    bad_arguments_fail: bool
    """A model that sends unusable arguments fails the episode. Otherwise it gets an error result."""


OURS = Dialect(
    retrieval_tool_name="retrieve_learnings",
    retrieval_tool_schema={
        "type": "function",
        "name": "retrieve_learnings",
        "description": "Look up lessons that were drawn from earlier conversations like this one.",
        "parameters": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A few words on the customer's situation."},
                "top_k": {"type": "integer", "minimum": 1, "description": "How many lessons to return."},
            },
            "required": ["query"],
            "additionalProperties": False,
        },
    },
    retrieval_instruction=(
        "Lessons from earlier conversations are on file. Before your first real answer, call "
        "retrieve_learnings with a short query about the request, and call it again later if it helps. "
        "The benchmark fixes top_k, so do not ask for more. Follow a lesson only where it agrees with what "
        "your tools and the policies say."
    ),
    bad_arguments_fail=False,
)

current = OURS
"""Process-wide, like the checkout that replaces it: agents' constructors have no room for it."""
