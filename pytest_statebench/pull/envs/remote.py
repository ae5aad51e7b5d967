"""What the two remote kinds share."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, AnyUrl, BaseModel, Field, ValidationError

from pytest_statebench.errors import InfrastructureError
from pytest_statebench.files import explain
from pytest_statebench.pull.envs.base import Spec

Reply = TypeVar("Reply", bound=BaseModel)

MAX_REPLY_BYTES = 64 * 2**20


def _base_url(text: str) -> str:
    example = "such as http://127.0.0.1:8000"
    if not text.strip().lower().startswith(("http://", "https://", "ws://", "wss://")):
        raise ValueError(f"must be a server's address, {example}")
    url = AnyUrl(text)
    # Messages quote the address, so it must hold nothing secret.
    if url.username or url.password or url.query or url.fragment:
        raise ValueError(f"must have no user name, password or query, {example}")
    return str(url).rstrip("/")


class RemoteSpec(Spec):
    url: Annotated[str, AfterValidator(_base_url)]
    timeout: float = Field(default=60.0, gt=0, le=1e6)
    """Seconds for each call."""


def read_reply(model: type[Reply], text: str | bytes, url: str) -> Reply:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise InfrastructureError(f"{url} sent a reply that breaks the contract: {explain(error)}") from None
