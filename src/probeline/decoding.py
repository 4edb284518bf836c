"""From a file's bytes to its text: compression, encoding and line ends."""

import io
import re
from contextlib import suppress
from pathlib import Path

import chardet
from xopen import xopen

from probeline.errors import ProbelineError, remark

ZIP = b"PK\x03\x04"
PACKED_SUFFIXES = (".gz", ".bz2", ".xz")
_BZIP2_BLOCK = 1 << 20  # bytes; bzip2 gives no output until it has read a whole block
# Given every code page, chardet takes bracketed trees in Windows-1252 for cp437. A rare one needs `encoding`.
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO | chardet.EncodingEra.LEGACY_MAC
_RARE = ("mac-latin2", "mac-iceland", "mac-turkish", "iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14", "iso8859-16")


def _decompressed(data: bytes, size: int = -1) -> bytes:
    """xopen gets bytes and no file name, so it goes by the content: a suffix can be missing or wrong."""
    with xopen(io.BytesIO(data), "rb", threads=0) as file:
        return file.read(size)


def unpack(data: bytes, name: str) -> bytes:
    try:
        return _decompressed(data)
    except MemoryError:
        raise
    except Exception as error:  # each compression format has its own error class
        raise ProbelineError(f"{name} is compressed, but cut short or damaged ({error}). Copy it again.") from error


def _encoding_of(data: bytes) -> str:
    """Guess the encoding. Without `max_bytes`, chardet would miss an accent that comes late in a large file."""
    found = chardet.detect(
        data, max_bytes=len(data) or 1, prefer_superset=True, encoding_era=_ERAS, exclude_encodings=_RARE
    )
    return found["encoding"] or "utf-8"  # chardet takes a text with many control characters for binary data


def _plain_lines(text: str) -> str:
    # \r\r\n is one line end, as Python's csv module writes it on Windows. Joined files have a mark on later lines.
    return re.sub(r"(?m)^\ufeff+", "", re.sub(r"\r\r\n|\r\n?", "\n", text)).removesuffix("\x1a")


def peek(path: Path, size: int = 1 << 16) -> str:
    """The start of a file, as text. Errors are ignored, since the file's reader reports them."""
    with suppress(Exception), path.open("rb") as file:
        data = _decompressed(file.read(size + _BZIP2_BLOCK), size)
        return _plain_lines(data.decode(_encoding_of(data), "replace"))
    return ""


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Text whose lines end in \\n. Without `encoding` it is detected, and a remark names any other than UTF-8."""
    data = unpack(data, name)
    if data.startswith((ZIP, b"\xd0\xcf\x11\xe0")):
        raise ProbelineError(f"{name} is an archive or a workbook, not text. Unpack it, or save it as .xlsx or CSV.")
    chosen = encoding or _encoding_of(data)
    try:
        text = _plain_lines(data.decode(chosen))
    except UnicodeDecodeError as error:
        line = 1 + data[: error.start].count(10)
        raise ProbelineError(
            f"{name}, line {line}: this is not {chosen.upper()} text. Check that it is no binary data, and save it as "
            "UTF-8 or name its `encoding`."
        ) from error
    if "\0" in text:
        line = 1 + text.count("\n", 0, text.index("\0"))
        raise ProbelineError(f"{name}, line {line}: this is binary data, not text. Check that it is the right file.")
    if not encoding and text != _plain_lines(as_utf8 := data.decode("utf-8", "replace")):
        _require_one_encoding(as_utf8, name)
        example = re.search(r"[^\s,;]{0,20}[^\x00-\x7f][^\s,;]{0,20}", text)
        remark(f"{name} was read as {chosen}." + (f" If '{example[0]}' is wrong, set `encoding`." if example else ""))
    return text


def _require_one_encoding(as_utf8: str, name: str) -> None:
    """Any bytes decode in a code page, so UTF-8 with some lines from elsewhere would be garbled throughout."""
    lines = [(number, line) for number, line in enumerate(as_utf8.split("\n"), 1) if not line.isascii()]
    broken = [number for number, line in lines if "\ufffd" in line]
    if 0 < len(broken) <= len(lines) / 2 and "\0" not in as_utf8:
        raise ProbelineError(f"{name}, line {broken[0]}: this is not UTF-8, though other lines are. Save all as UTF-8.")
