from copy import deepcopy
from dataclasses import dataclass

from state_bench.schemas import DictMixin

TOOL_SCHEMAS = [
    {"type": "function", "name": name, "description": "THEIR TOOL", "parameters": {"type": "object"}}
    for name in ("tag_note", "add_note")
]


@dataclass
class Data(DictMixin):
    notes: list

    @classmethod
    def from_dict(cls, document):
        return cls(**document)

    def deep_copy(self):
        return deepcopy(self)


class Notebook:
    def __init__(self, data, *, now):
        self.notes, self.now = {note["id"]: note for note in data.notes}, now

    @property
    def tool_handlers(self):
        return {"tag_note": self.tag_note, "add_note": self.add_note}

    def tag_note(self, arguments):
        """Raises on an unknown id, and returns a live list."""
        tags = self.notes[arguments["id"]]["tags"]
        tags.append(arguments["tag"])
        return {"tags": tags, "at": self.now}

    def add_note(self, arguments):
        self.notes["N2"] = {"id": "N2", "tags": []}
        return {"id": "N2"}

    def get_full_snapshot(self):
        """Shares its lists with the live records."""
        return {"notes": {key: dict(note) for key, note in self.notes.items()}}
