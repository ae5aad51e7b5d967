"""Reading, writing and hashing files, the same way on every platform and in every locale."""

import hashlib
import json
import os
import sys
import threading
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_statebench.errors import BenchError

Model = TypeVar("Model", bound=BaseModel)

MAX_FILE_BYTES = 64 * 2**20


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BenchError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise BenchError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise BenchError(f"{path} is not UTF-8 (byte {error.start}); save it as UTF-8") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, source: object) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise BenchError(f"{source} is not valid JSON: {error}") from None
    except ValueError:
        raise _number_too_long(source) from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BenchError(f"{path} is not valid TOML: {error}") from None
    except ValueError:
        raise _number_too_long(path) from None


def _number_too_long(source: object) -> BenchError:
    return BenchError(
        f"{source} holds a number of more than {sys.get_int_max_str_digits():,} digits; shorten it, or quote it"
    )


def read_model(path: Path, model: type[Model]) -> Model:
    return validate(model, read_json(path), source=path)


def validate(model: type[Model], value: object, *, source: object) -> Model:
    """Validate `value`, blaming `source` and the field for whatever is wrong with it."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise BenchError(f"{source}: {explain(error)}") from None


def complaints(error: ValidationError) -> list[str]:
    """pydantic's complaints, without the values, which may be secret."""
    found = (
        (".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, "))
        for item in error.errors()
    )
    return [f"{field}: {message}" if field else message for field, message in found]


def explain(error: ValidationError) -> str:
    """The first few complaints, on one line."""
    return "; ".join(complaints(error)[:3])


def write_text(path: Path, text: str) -> None:
    """Write beside the target and rename, so that a crash or a full disk never leaves half a file."""
    if not path.parent.is_dir():  # One system call, where `mkdir` on an existing folder makes two.
        path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        # A model can emit a lone surrogate. Inside a JSON string its backslash form is still valid JSON.
        draft.write_bytes(text.encode("utf-8", "backslashreplace"))
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_json(path: Path, value: object) -> None:
    write_text(path, indented_json(value) + "\n")


def indented_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def digest(content: bytes) -> str:
    """A sha256 that is the same however an editor saved the text: with a BOM, with CRLF, or plain."""
    return hashlib.sha256(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")).hexdigest()


def digest_json(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True).encode())
