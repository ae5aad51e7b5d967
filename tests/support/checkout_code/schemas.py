import json
from dataclasses import asdict, dataclass
from types import SimpleNamespace


class DictMixin:
    """A name that the plugin's own `state_bench.schemas` lacks."""

    def to_dict(self):
        return asdict(self)


class TaskDefinition(SimpleNamespace):
    @classmethod
    def from_dict(cls, document):
        return cls(**document)


@dataclass
class StateDiff(DictMixin):
    created: dict
    modified: dict
    deleted: dict

    @classmethod
    def compute(cls, before, after):
        old, new = before["notes"], after["notes"]
        created = {key: new[key] for key in new if key not in old}
        modified = {
            key: {"tags": {"old": old[key]["tags"], "new": new[key]["tags"]}}
            for key in old
            if old[key] != new[key]
        }
        return cls({"notes": created} if created else {}, {"notes": modified} if modified else {}, {})


def as_json(value):
    return json.dumps(value, ensure_ascii=False)
