"""Take passwords and this machine's folders out of what a user may share: logs, provenance and the report."""

import logging
import os
import re
import sysconfig
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

HIDDEN = "***"
_CREDENTIALS = re.compile(r"(?<=://)[^\s/]+(?=@)")
_SECRET_PARAMETER = re.compile(r"(?i)([?&][\w-]*(?:token|key|secret|password|signature)=)[^\s&'\"]+")
_SECRET_VARIABLE = re.compile(r"(?i)(TOKEN|SECRET|PASSWORD|API_KEY)$")
_PATH = re.compile(r"(?:(?<=file://)|(?<![\w./~…*})\]<-])(?<!:(?=//)))/[^\n'\"]*")
_SHORTEST_SECRET = 8  # shorter secrets and plain words could occur in any text, so are hidden only in URLs


@cache
def _secrets() -> list[str]:
    """The secrets in the environment: tokens, and the passwords in URLs, which may hold a slash or a space."""
    secrets = []
    for name, value in os.environ.items():
        if login := re.match(r"\w+://([^:@]*:(.+))@", value):
            secrets += [login[1], login[2], unquote(login[2])]
        elif _SECRET_VARIABLE.search(name):
            secrets.append(value)
    return [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET and not secret.isalpha()]


def without_secrets(text: str) -> str:
    for secret in _secrets():
        text = text.replace(secret, HIDDEN)
    return _SECRET_PARAMETER.sub(rf"\1{HIDDEN}", _CREDENTIALS.sub(HIDDEN, text))


def hide_secrets_in_logging() -> None:
    """Hide secrets in every log record. Libraries log the URLs that they retry, and a cluster keeps a job's output."""
    make_record = logging.getLogRecordFactory()

    def make_safe_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make_record(*arguments, **options)
        with suppress(TypeError, ValueError):  # logging itself reports arguments that do not fit their message
            if (text := without_secrets(record.getMessage())) != record.getMessage():
                record.msg, record.args = text, ()
        return record

    logging.setLogRecordFactory(make_safe_record)


def without_folders(text: str) -> str:
    """A path within the working directory or a package becomes relative. Any other keeps its last part, as `…/bert`.

    Text counts as a path if it starts in a folder that exists, so a label such as `/r/science` stays.
    """
    kept, start = [], 0
    while path := _PATH.search(text, start):
        length, replacement = _folders_of(path[0])
        kept += [text[start : path.start()], replacement]
        start = path.start() + length
    return "".join([*kept, text[start:]])


def _folders_of(path: str) -> tuple[int, str]:
    """The length of the folders at the start of `path`, and their replacement. Other text may follow the path."""
    roots = {Path.cwd(), Path(sysconfig.get_path("purelib")), Path(__file__).parents[1]}
    if root := max((f"{root}/" for root in roots if path.startswith(f"{root}/")), key=len, default=""):
        return len(root), ""
    if len(home := str(Path.home())) > 1 and re.match(rf"{re.escape(home)}/?(?![^\s,;)])", path):
        return len(home), "~"
    length = 1
    for part in path[1:].split("/")[:-1]:
        if not part or not (os.path.isdir(path[: length + len(part)]) or (length > 1 and " " not in part)):  # noqa: PTH112
            break
        length += len(part) + 1
    if length > 1 and not re.match(r"[^\s,;)]", path[length:]):  # it ends in a slash
        length = path.rindex("/", 0, length - 1) + 1
    return length, "…/" if length > 1 else "/"


def redacted(value: Any, names: Collection[str] = ()) -> Any:
    """Redact a text, or every text in JSON data. `names` are names that the user chose, and stay as they are."""
    if isinstance(value, str):
        return value if value in names else without_folders(without_secrets(value))
    if isinstance(value, list | tuple):
        return [redacted(part, names) for part in value]
    if not isinstance(value, dict):
        return value
    parts: dict[Any, Any] = {}
    for key, part in value.items():
        shown = redacted(key, names)
        parts[f"{shown} ({len(parts) + 1})" if shown in parts else shown] = redacted(part, names)
    return parts
