"""Turn a config into a study, or into one message that names the file, the line and the key."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from probeline.config.presence import require_data, require_present
from probeline.config.section import BadKey, Section, require_known
from probeline.config.study import Study
from probeline.config.yaml_file import Keys, read_yaml, text_of
from probeline.errors import ProbelineError, suggest
from probeline.files import SCRATCH, slug

S = TypeVar("S", bound=Section)


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    both = [key for key in above if isinstance(below.get(key), Mapping) and isinstance(above[key], Mapping)]
    return {**below, **above} | {key: _merged(below[key], above[key]) for key in both}


def _read(files: Sequence[Path]) -> tuple[dict[str, Any], dict[Keys, str]]:
    """Their merged content, in which the last one wins, and where each key stands."""
    config: dict[str, Any] = {}
    lines: dict[Keys, str] = {}
    for file in files:
        content, own = read_yaml(file)
        config, lines = _merged(config, content), lines | {keys: f"{file}, line {line}" for keys, line in own.items()}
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


def load_study(overrides: Mapping[str, Any], files: Sequence[Path]) -> Study:
    """Merge `files`, and then `overrides`."""
    config, lines = _read(files)
    config, default_name = _merged(config, overrides), slug(files[-1].stem) if files else "study"
    with _explained(lines, files):
        require_data(config)
        study = Study.model_validate({**config, "name": config.get("name") or default_name})
        require_present(study)
    return study


def load_section(section: type[S], stored: Mapping[str, Any], file: Path | None) -> S:
    """Some of a study's keys: those that `file` has, or else the `stored` ones."""
    config, lines = _read(files := [file] if file else [])
    with _explained(lines, files):
        for key in config:
            require_known("key", key, Study.model_fields, key)
        return section.model_validate(
            {key: own for key, own in {**stored, **config}.items() if key in section.model_fields}
        )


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
    """Snakemake reads a config before the Snakefile can, names no line if it is not YAML, and takes only UTF-8."""
    read_yaml(file)
    try:
        if "\0" not in file.read_bytes().decode():
            return file
    except UnicodeDecodeError:
        pass
    copy = SCRATCH / "as-utf-8" / file.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(text_of(file), encoding="utf-8")
    return copy
