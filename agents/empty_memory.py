"""The Learning Track's control."""

from pytest_statebench import StateBenchAgent


class EmptyMemoryAgent(StateBenchAgent):
    """Has the retrieval tool and its instruction, and has learned nothing.

    What a learning agent gains over this one is owed to its learnings, and not to the longer prompt.
    """

    def retrieve_learnings(self, query: str, top_k: int = 3) -> list[str]:
        return []
