"""Reads a role's model from the environment. No message quotes a key or a URL."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from pytest_statebench.clients.anthropic_config import anthropic_api, anthropic_keys, anthropic_url
from pytest_statebench.clients.recording import ModelSettings, named_models, replayed_settings, replaying
from pytest_statebench.clients.tuning import Tuning, read_tuning
from pytest_statebench.errors import BenchError
from pytest_statebench.redaction import keep_secret

ModelRole = Literal["AGENT", "EVAL"]

PROVIDERS = ("azure_openai", "openai", "anthropic")
APIS = ("responses", "responses-stateless", "chat")
OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_TIMEOUT = 600.0
MAX_TIMEOUT = 86_400
_SLOTS = ("", *(f"_{number}" for number in range(1, 11)))


class Target(NamedTuple):
    """An Azure endpoint and deployment, or any other server's base URL and model."""

    url: str
    name: str


@dataclass(frozen=True)
class ClientConfig:
    role: ModelRole
    provider: str
    targets: tuple[Target, ...]
    api: str
    timeout: float
    key: str | None = field(repr=False)
    """None for a token from azure-identity, or for a server that needs no key."""
    key_variable: str
    """Where the key came from, or where one should go."""
    tuning: Tuning

    @property
    def model(self) -> str:
        return ",".join(dict.fromkeys(target.name for target in self.targets))

    @property
    def for_recording(self) -> ModelSettings:
        """With the role's own models, where there are any: an agent may have built a client for another."""
        models = named_models(self.role, self.provider) or self.model.split(",")
        return ModelSettings(
            provider=self.provider, api=self.api, models=models, requests=self.tuning.recorded
        )

    def variable(self, name: str) -> str:
        return f"STATE_BENCH_{self.role}_{name}"

    def base_url(self, target: Target) -> str:
        if self.provider != "azure_openai":
            return target.url
        return f"{target.url.rstrip('/').removesuffix('/openai/v1')}/openai/v1/"


def is_configured(role: ModelRole) -> bool:
    names = os.environ.keys() - {"STATE_BENCH_AGENT_TOKEN"}  # That one is for a service, and names no model.
    given = any(name.startswith(f"STATE_BENCH_{role}_") and _value(name) for name in names)
    return given or bool(replayed_settings(role))


def read_config(
    role: ModelRole, *, provider: str | None = None, api_key_var: str | None = None
) -> ClientConfig:
    """`provider` and `api_key_var` are the options, which win over their variables."""
    prefix = f"STATE_BENCH_{role}"
    provider = provider or _value(f"{prefix}_PROVIDER") or _infer_provider(role)
    key_variable = _key_variable(prefix, api_key_var)
    targets = read_targets(role, provider, f"{prefix}_ENDPOINT", f"{prefix}_DEPLOYMENTS")
    return configure(role, provider, targets, key_variable)


def provider_for(role: ModelRole, endpoint_var: str) -> str:
    """For STATE-Bench's constructors, when they are given none. An endpoint that is named is Azure's."""
    prefix = f"STATE_BENCH_{role}"
    if endpoint_var != f"{prefix}_ENDPOINT":
        return "azure_openai"
    for_azure = _value(endpoint_var) or _value(f"{endpoint_var}_1")
    return _value(f"{prefix}_PROVIDER") or ("azure_openai" if for_azure else _infer_provider(role))


def key_variable_for(role: ModelRole, api_key_var: str) -> str:
    """For the same constructors: the role's own variable gives way to `_API_KEY_VAR`, as in a run."""
    prefix = f"STATE_BENCH_{role}"
    return _key_variable(prefix, None) if api_key_var == f"{prefix}_API_KEY" else api_key_var


def _key_variable(prefix: str, api_key_var: str | None) -> str:
    key_variable = (api_key_var or "").strip() or _value(f"{prefix}_API_KEY_VAR") or f"{prefix}_API_KEY"
    if key_variable != f"{prefix}_API_KEY" and not _value(key_variable) and not replaying():
        # What does not look like a variable's name may be the key itself.
        shown = key_variable if re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+", key_variable) else "a variable"
        source = "--statebench-agent-api-key-var" if api_key_var else f"{prefix}_API_KEY_VAR"
        raise BenchError(f"{source} names {shown}, which is not set; name the variable that holds the key")
    return key_variable


def read_targets(
    role: ModelRole, provider: str, endpoint_var: str, deployments_var: str, names: Sequence[str] = ()
) -> list[Target]:
    """Where the role's requests go. `names` take the place of the deployments, or of the model."""
    _choose(f"STATE_BENCH_{role}_PROVIDER", provider, PROVIDERS)
    if replaying():
        return [Target("", name) for name in names or _replayed_models(role, provider)]
    if provider == "anthropic":
        url_var, model_var = f"STATE_BENCH_{role}_BASE_URL", f"STATE_BENCH_{role}_MODEL"
        url = anthropic_url(_value(url_var) and checked_url(_value(url_var), url_var), url_var)
        return [Target(url, name) for name in names or [_required(model_var, "the model's name")]]
    if provider == "openai":
        return _openai_targets(role, endpoint_var, deployments_var, names)
    if names:
        variable = (
            endpoint_var if _value(endpoint_var) or not _value(f"{endpoint_var}_1") else f"{endpoint_var}_1"
        )
        url = checked_url(_required(variable, "the Azure resource's URL"), variable)
        return [Target(url, name) for name in names]
    if targets := _slots(endpoint_var, deployments_var):
        return targets
    raise BenchError(
        f"{endpoint_var} and {deployments_var} are not set; set them for Azure, "
        "or choose the provider openai for another server"
    )


def configure(role: ModelRole, provider: str, targets: Sequence[Target], key_variable: str) -> ClientConfig:
    """Complete `targets` with the role's API, time-out and key."""
    prefix = f"STATE_BENCH_{role}"
    _choose(f"{prefix}_PROVIDER", provider, PROVIDERS)
    api = _choose(f"{prefix}_API", _value(f"{prefix}_API") or "responses", APIS)
    timeout, distinct = _timeout(f"{prefix}_TIMEOUT"), tuple(dict.fromkeys(targets))
    if replaying():
        kept = None if _value(f"{prefix}_API") else replayed_settings(role)
        api = (
            "messages" if provider == "anthropic" else kept.api if kept and kept.provider == provider else api
        )
        return ClientConfig(role, provider, distinct, api, timeout, None, key_variable, read_tuning(role))
    key_variable = next(filter(_value, [key_variable, *_spare_keys(provider, targets[0].url)]), key_variable)
    key = _value(key_variable) or None
    if key and not re.fullmatch(r"[!-~]+", key):
        raise BenchError(
            f"{key_variable} holds a space, a line break or a non-ASCII character; paste it again"
        )
    if key:
        keep_secret(key)
    if not key and provider == "azure_openai" and not _has_azure_identity():
        raise BenchError(
            f"{key_variable} is not set; set it, or sign in to Azure with "
            "`pip install 'pytest-statebench[azure]'` and `az login`"
        )
    if not key and provider == "openai" and targets[0].url == OPENAI_URL:
        raise BenchError(f"{key_variable} is not set; set it to your OpenAI key, or set {prefix}_BASE_URL")
    if provider == "anthropic":
        api = anthropic_api(prefix, targets[0].url, key, key_variable)
    return ClientConfig(role, provider, distinct, api, timeout, key, key_variable, read_tuning(role))


def first_deployment(variable: str) -> str:
    if names := _listed(variable) or _listed(f"{variable}_1"):
        return names[0]
    raise BenchError(f"{variable} is not set; set it to the deployment's name")


def checked_url(url: str, source: str) -> str:
    url = url.strip()
    if re.search(r"[@?#]", url):
        raise BenchError(
            f"{source} must hold no user name, password or query; a key goes in its own variable"
        )
    try:
        parts = urlsplit(url)
        valid = (
            parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
        )
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise BenchError(f"{source} is not a URL; write it as https://host/path or http://host:port/path")
    return url


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _listed(variable: str) -> list[str]:
    return [name.strip() for name in _value(variable).split(",") if name.strip()]


def _required(variable: str, meaning: str) -> str:
    if value := _value(variable):
        return value
    raise BenchError(f"{variable} is not set; set it to {meaning}")


def _choose(variable: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        # A long value may be a key: `_API` is a slip away from `_API_KEY`.
        shown = repr(value) if re.fullmatch(r"[A-Za-z_ -]{,20}", value) else "not valid"
        raise BenchError(f"{variable} is {shown}; choose from: {', '.join(choices)}")
    return value


def _timeout(variable: str) -> float:
    try:
        seconds = float(_value(variable) or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= MAX_TIMEOUT:
        raise BenchError(f"{variable} must be a number of seconds above 0 and up to {MAX_TIMEOUT}")
    return seconds


def _replayed_models(role: ModelRole, provider: str) -> list[str]:
    spare = _listed("OPENAI_MODEL") if (role, provider) == ("AGENT", "openai") else []
    if named := named_models(role, provider) or spare:
        return named
    if kept := replayed_settings(role):
        return kept.models
    raise BenchError(
        f"the replay's folder has no model for STATE_BENCH_{role}_*, and the variables name none; "
        "record this run with the cache option"
    )


def _infer_provider(role: ModelRole) -> str:
    if kept := replayed_settings(role):
        return kept.provider
    prefix = f"STATE_BENCH_{role}"
    azure = [f"{prefix}_{name}{slot}" for slot in _SLOTS for name in ("ENDPOINT", "DEPLOYMENTS")]
    for_azure = next(filter(_value, azure), None)
    for_openai = next(filter(_value, [f"{prefix}_BASE_URL", f"{prefix}_MODEL"]), None)
    if for_azure and for_openai:
        raise BenchError(
            f"{for_azure} is for Azure and {for_openai} is not; "
            f"unset one, or set {prefix}_PROVIDER to azure_openai or openai"
        )
    if not for_azure and not for_openai and not replaying():
        raise BenchError(
            f"{prefix}_MODEL is not set; set it (with {prefix}_BASE_URL for a server other than OpenAI), "
            f"or set {prefix}_ENDPOINT and {prefix}_DEPLOYMENTS for Azure"
        )
    return "azure_openai" if for_azure else "openai"


def _slots(endpoint_var: str, deployments_var: str) -> list[Target]:
    targets = []
    for slot in _SLOTS:
        url, listed = f"{endpoint_var}{slot}", f"{deployments_var}{slot}"
        names = _listed(listed)
        if bool(_value(url)) != bool(names):
            given, missing = (listed, url) if names else (url, listed)
            raise BenchError(f"{given} is set but {missing} is not; set both or neither")
        targets += [Target(checked_url(_value(url), url), name) for name in names]
    return targets


def _openai_targets(
    role: ModelRole, endpoint_var: str, deployments_var: str, names: Sequence[str]
) -> list[Target]:
    url_var, model_var = f"STATE_BENCH_{role}_BASE_URL", f"STATE_BENCH_{role}_MODEL"
    if _value(url_var):
        url = checked_url(_value(url_var), url_var).rstrip("/")
    elif _value("OPENAI_BASE_URL"):
        raise BenchError(
            f"OPENAI_BASE_URL is set but {url_var} is not; set it too, to say which server is meant"
        )
    elif _value(endpoint_var) and not _value(deployments_var):
        raise BenchError(f"{endpoint_var} is for Azure; give another server's URL in {url_var}")
    else:
        url = OPENAI_URL
    if not names and not _value(model_var) and role == "AGENT" and _value("OPENAI_MODEL"):
        model_var = "OPENAI_MODEL"
    return [Target(url, name) for name in names or [_required(model_var, "the model's name")]]


def _spare_keys(provider: str, url: str) -> list[str]:
    """Variables that other programs share. Each serves only the service that it was set for."""
    if provider == "azure_openai":
        return ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_TOKEN"]
    if provider == "anthropic":
        return anthropic_keys(url)
    return ["OPENAI_API_KEY"] if url == (_value("OPENAI_BASE_URL").rstrip("/") or OPENAI_URL) else []


def _has_azure_identity() -> bool:
    try:
        return find_spec("azure.identity") is not None
    except ModuleNotFoundError:
        return False
