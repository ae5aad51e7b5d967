"""What the write tools share: the policy gate, the preview that must come first, and rejections."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_statebench.domains.arguments import Row
from pytest_statebench.domains.customer_support.records import SupportDatabase
from pytest_statebench.domains.tools import Param, ToolError
from pytest_statebench.records.transcript import Json

ORDER_ID = Param("order_id", "The order's id, such as ORD-5001.", required=True)
ITEM_ID = Param("item_id", "The id of an order line, such as ITEM-8001.", required=True)
CONFIRM = Param("confirm", "True to act. Absent or false to preview.", type="boolean")


@dataclass(frozen=True)
class Gate:
    """A write tool needs its policy topic read, and a ticket from a preview of the same subject.

    The subject is only what identifies the ticket: other arguments may change at confirmation.
    """

    topic: str

    @property
    def instructions(self) -> str:
        return (
            f"Read the '{self.topic}' topic of get_policies first. Preview with confirm absent or false, "
            "then repeat the call with confirm true to act."
        )

    def check_policy(self, db: SupportDatabase) -> None:
        if self.topic not in db.topics_read:
            raise ToolError(f"Read the policy first: call get_policies with topic '{self.topic}'.")

    def issue_ticket(self, db: SupportDatabase, *subject: object) -> None:
        db.tickets.add((self.topic, *subject))

    def check_ticket(self, db: SupportDatabase, *subject: object) -> None:
        if (self.topic, *subject) not in db.tickets:
            raise ToolError("This has not been previewed. Make the same call with confirm false first.")

    def use_ticket(self, db: SupportDatabase, *subject: object) -> None:
        """Call it once nothing else can fail, since a failed confirmation keeps its ticket."""
        self.check_ticket(db, *subject)
        db.tickets.remove((self.topic, *subject))


def linked(table: Mapping[str, Row], key: str) -> Row:
    """The row that another row points to."""
    if key not in table:
        raise ToolError(f"The linked record {key!r} does not exist.")
    return table[key]


def rejected(reason: str, **subject: str) -> Json:
    """A refusal on grounds of policy. Unlike an error, it is an ordinary result."""
    return {"status": "rejected", **subject, "reason": reason}
