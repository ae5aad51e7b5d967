"""Whether the user has set up an OpenTelemetry exporter. Until one is, nothing of OpenTelemetry is imported."""

import os
import sys
import threading
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from pytest_statebench.redaction import redact

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_INSTALL = "pip install 'pytest-statebench[otel]'"
_lock = threading.Lock()


def find_provider() -> "TracerProvider | None":
    """The user's own, or else one for the exporters that the standard variables name."""
    found = _find()
    return None if isinstance(found, str) else found


def why_not_exported() -> str | None:
    """No run is refused for it: CI systems set these variables for every job, whatever it runs."""
    found = _find()
    return f"are not sent: {found}" if isinstance(found, str) else None


def flush() -> None:
    """An xdist worker may be ended before its exit handlers have run."""
    if provider := find_provider():
        provider.force_flush()


def _find() -> "TracerProvider | str | None":
    if _variable("SDK_DISABLED") == "true":
        return None
    if "opentelemetry.sdk.trace" in sys.modules:
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.trace import get_tracer_provider

        if isinstance(provider := get_tracer_provider(), TracerProvider):
            return provider
    endpoint = _variable("EXPORTER_OTLP_TRACES_ENDPOINT") or _variable("EXPORTER_OTLP_ENDPOINT")
    names = _variable("TRACES_EXPORTER") or ("otlp" if endpoint else "none")
    if names == "none":
        return None
    protocol = _variable("EXPORTER_OTLP_TRACES_PROTOCOL") or _variable("EXPORTER_OTLP_PROTOCOL")
    with _lock:
        return _provider_for(names, protocol, endpoint)


@cache
def _provider_for(names: str, protocol: str, endpoint: str) -> "TracerProvider | str":
    """Or why there is none. The exporter reads `endpoint` itself: here it only tells one provider from another."""
    otlp = "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
    installed = entry_points(group="opentelemetry_traces_exporter")
    wanted = [otlp if name == "otlp" else name for name in names.replace(",", " ").split()]
    for name in set(wanted) - installed.names:
        cure = _INSTALL if name in ("console", "otlp_proto_http") else "install its package"
        return f"the OpenTelemetry exporter {name} is missing; {cure}"
    try:
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        provider = TracerProvider()
        for name in wanted:
            provider.add_span_processor(BatchSpanProcessor(installed[name].load()()))
    except Exception as error:
        return f"check the OTEL_* variables ({redact(str(error))})"
    return provider


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()
