"""Text and TOML files."""

import tomllib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from bifmech.errors import InputError

MAX_DOCUMENT_BYTES = 2_000_000
MAX_TABLE_BYTES = 200_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of trust


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check the path", file=str(path)) from None
    if len(content) > limit:
        raise InputError(f"is larger than the limit of {limit // 1_000_000} MB for this kind of file", file=str(path))
    return content


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def decode(content: bytes, path: Path) -> str:
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError("is not a text file; save it as UTF-8 text", file=str(path))
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = 'text and values with units go in straight quotes, as in "20 year", and decimals take a point'
        raise InputError(f"is not valid TOML: {error}; {hint}", file=str(path)) from None
