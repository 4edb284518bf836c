"""From a file's bytes to its text, or to the JSON that it holds."""

import codecs
import json
from typing import Any

from probeline.errors import ProbelineError


def decode(data: bytes, name: str) -> str:
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ProbelineError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ProbelineError(
            f"{name}, line {error.lineno}: this is not one JSON object ({error.msg}). Correct it, or the `format`."
        ) from error


def field(parent: Any, key: str, kind: type, place: str) -> Any:
    """`parent[key]`, which must be a `kind`."""
    if not isinstance(parent, dict) or not isinstance(parent.get(key), kind):
        what = {"str": "a text", "list": "a list", "dict": "an object"}[kind.__name__]
        raise ProbelineError(f"{place}: `{key}` is missing, or is not {what}. Correct it (see docs/diagnostics.md).")
    return parent[key]
