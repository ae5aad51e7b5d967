"""Keeping secrets out of everything that we print or save.

A secret is hidden wherever hiding it can change no result:

- *Free text* (faults, notes, metadata, whatever is printed) decides nothing, so it loses every secret.
- *Evidence* (the conversation, the state diff, the judges' reasons) loses only *keys*: secrets too odd to be
  there by chance. Nothing in a task depends on one, so the episode replays as well with a mark in its place.
  A password such as "cancelled" stays: there it is just a word, and hiding it would give it away.
- *Structure* (our field names, ids, verdicts, the set-up) is never touched.
"""

from pytest_statebench.redaction.documents import redact_document, redact_result, redacted_json
from pytest_statebench.redaction.hiding import (
    TICKET_PREFIX,
    filtered,
    printable,
    redact,
    redact_echoes,
    redact_keys,
)
from pytest_statebench.redaction.secrets import Secret, keep_secret, keep_service_secret, keep_variable_secret

__all__ = [
    "TICKET_PREFIX",
    "Secret",
    "filtered",
    "keep_secret",
    "keep_service_secret",
    "keep_variable_secret",
    "printable",
    "redact",
    "redact_document",
    "redact_echoes",
    "redact_keys",
    "redact_result",
    "redacted_json",
]
