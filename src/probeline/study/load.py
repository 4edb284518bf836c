"""Turn a config into a study, or into one message that names the file, the line and the key."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from probeline.errors import ProbelineError, suggest
from probeline.files import SCRATCH, digest
from probeline.settings.section import BadKey, Section, require_known
from probeline.study.config import Study
from probeline.study.presence import require_data, require_present
from probeline.study.yaml_file import Keys, parse_yaml, read_yaml, text_of

S = TypeVar("S", bound=Section)
_OPTION, _COPIES = "--config", SCRATCH / "as-utf-8"


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    both = [key for key in above if isinstance(below.get(key), Mapping) and isinstance(above[key], Mapping)]
    return {**below, **above} | {key: _merged(below[key], above[key]) for key in both}


def _read(files: Sequence[Path]) -> tuple[dict[str, Any], dict[Keys, str]]:
    """Return the files' merged content, in which the last file wins, and the file and line of each key."""
    config: dict[str, Any] = {}
    lines: dict[Keys, str] = {}
    for file in files:
        content, file_lines = read_yaml(file)
        config, lines = (
            _merged(config, content),
            lines | {keys: f"{file}, line {line}" for keys, line in file_lines.items()},
        )
    return config, lines


@contextmanager
def _explained(lines: dict[Keys, str], files: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except (ValidationError, BadKey) as error:
        keys, message = (error.keys, str(error)) if isinstance(error, BadKey) else _explain(error.errors()[0])
        known = [lines[keys[:end]] for end in range(len(keys), 0, -1) if keys[:end] in lines]
        place = known[0] if known else str(files[-1]) if files else "config"
        raise ProbelineError(f"{place}: {'.'.join(key for key in keys if isinstance(key, str))}: {message}") from None


def _leaves(value: Any, at: Keys = ()) -> Iterator[Keys]:
    """The keys of the values that an override replaces."""
    if isinstance(value, Mapping | list):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(part, (*at, key))
    if not isinstance(value, Mapping):
        yield at


def typed_overrides(entries: Sequence[str]) -> dict[str, Any]:
    """Read `--config`'s `key=value` entries as if they were in a file. Snakemake leaves every nested value as text."""
    overrides: dict[str, Any] = {}
    for key, _, value in (entry.partition("=") for entry in entries):
        content, _ = parse_yaml(f"{key}:\n{textwrap.indent(value, ' ')}", Path(f"{_OPTION} {key}"))
        overrides = _merged(overrides, content)
    return overrides


def retyped(given: Any, typed: Any) -> Any:
    """Return `typed`, but restore each None that Snakemake's Python API was `given` and has turned into text."""
    if isinstance(given, Mapping) and isinstance(typed, dict):
        return {key: retyped(given.get(key, part), part) for key, part in typed.items()}
    return None if given is None else typed


def _default_name(files: Sequence[Path]) -> str:
    """Return the default name of a study: its first file's whole stem, in any writing system."""
    stem = unicodedata.normalize("NFC", files[0].stem) if files else "study"
    return re.sub(r"[^\w.-]+", "_", stem).strip("._-") or "unnamed"


def name_in(files: Sequence[Path]) -> str:
    """Return the name of the study in `files`. The study need not be valid."""
    return str(_read(files)[0].get("name") or _default_name(files))


def experiments_in(files: Sequence[Path]) -> list[str]:
    """Return the names of the experiments in `files`. The study need not be valid."""
    experiments = _read(files)[0].get("experiments")
    return list(experiments) if isinstance(experiments, dict) else []


def defining_files(files: Sequence[Path]) -> list[Path]:
    """Return the first file, and those that name the study or change its results. The others set looks or `compute`."""
    return [*files[:1], *(file for file in files[1:] if read_yaml(file)[0].keys() - {"figures", "exhibits", "compute"})]


def load_study(overrides: Mapping[str, Any], files: Sequence[Path]) -> Study:
    """Merge `files`, and then `overrides`."""
    config, lines = _read(files)
    config, lines = (
        _merged(config, overrides),
        lines | dict.fromkeys(_leaves(overrides), _OPTION if files else "config"),
    )
    with _explained(lines, files):
        require_data(config)
        study = Study.model_validate({**config, "name": config.get("name") or _default_name(files)})
        require_present(study)
    return study


def load_section(section: type[S], stored: Mapping[str, Any], file: Path | None, check: Callable[[S], None]) -> S:
    """Load some of a study's keys. Each is taken from `file` if it is there, and otherwise from `stored`.

    `check` can refuse them with a `BadKey`.
    """
    config, lines = _read(files := [file] if file else [])
    with _explained(lines, files):
        for key in config:
            require_known("key", key, Study.model_fields, key)
        loaded = section.model_validate(
            {key: value for key, value in {**stored, **config}.items() if key in section.model_fields}
        )
        check(loaded)
    return loaded


def _explain(error: Any) -> tuple[Keys, str]:
    keys, context, given = (
        tuple(key for key in error["loc"] if key != "[key]"),
        error.get("ctx", {}),
        error["input"],
    )
    if isinstance(cause := context.get("error"), BadKey):
        return keys + cause.keys, str(cause)
    match error["type"]:
        case "missing":
            return keys, "this key is missing. Add it (docs/config.md lists the keys)."
        case "literal_error":
            return keys, f"'{given}' is not allowed. " + suggest(given, re.findall("'(.*?)'", context["expected"]))
        case "model_type" | "dict_type":
            return keys, f"expected keys with values, as in {{key: value}}, but found {given!r}."
        case "string_type" if isinstance(given, int | float):
            return keys, f"YAML read this as {given!r}, but text is needed. Put it in quotes."
        case "too_short":
            return keys, "this is empty. Give at least one entry."
    return keys, f"{error['msg'].replace('Input', 'the value')}, but it is {given!r} (see docs/config.md)."


def for_snakemake(file: Path) -> Path:
    """Prepare a config file for Snakemake.

    Snakemake reads a config before the Snakefile can, names no line if it is not YAML, and takes only UTF-8.
    """
    read_yaml(file)
    try:
        if "\0" not in file.read_bytes().decode():
            return file
    except UnicodeDecodeError:
        pass
    copy = _COPIES / digest(str(file.absolute())) / file.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(text_of(file), encoding="utf-8")
    copy.with_name(".origin").write_text(str(file.absolute()), encoding="utf-8")
    return copy


def origin_of(file: Path) -> Path:
    """The user's file, if this is the copy that `for_snakemake` made of it."""
    is_copy = file.parent.parent.match(str(_COPIES))
    return Path(file.with_name(".origin").read_text(encoding="utf-8")) if is_copy else file
