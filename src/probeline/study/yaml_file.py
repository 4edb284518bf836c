"""Read a study's YAML as it was meant: `no` is a word, `1e-4` a number, and a key that is given twice an error."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import yaml

from probeline import limits
from probeline.decoding import decode
from probeline.errors import ProbelineError, remarks
from probeline.settings.section import WrittenNumber

Keys = tuple[str | int, ...]
_TAG = "tag:yaml.org,2002:"
# YAML 1.2's core schema, less the numbers with a leading zero, which are labels more often than not.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,30}(_[0-9]{3}){0,9})",
    "float": r"[-+]?((0|[1-9][0-9]{0,30})\.[0-9]*|\.[0-9]+|[0-9]{1,30}(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + kind, re.compile(f"(?:{pattern})$")) for kind, pattern in _SCALARS.items()]
    }


def _number(loader: _Loader, node: yaml.ScalarNode) -> float:
    number = WrittenNumber(loader.construct_yaml_float(node))
    number.text = node.value
    return number


_Loader.add_constructor(_TAG + "float", _number)


def read_yaml(file: Path) -> tuple[dict[str, Any], dict[Keys, int]]:
    """Return the file's content, and the line of each key."""
    return parse_yaml(text_of(file), file)


def text_of(file: Path) -> str:
    try:
        if file.stat().st_size > limits.CONFIG_BYTES:
            raise ProbelineError(f"{file} has over {limits.CONFIG_BYTES:,} bytes. Check that it is the study.")
        with remarks():
            return decode(file.read_bytes(), str(file))
    except OSError as error:
        raise ProbelineError(f"cannot read the study {file}: {error.strerror}. Check the path.") from error


def parse_yaml(text: str, file: Path) -> tuple[dict[str, Any], dict[Keys, int]]:
    try:
        loader = _Loader(text.replace("\t", " ") if file.suffix == ".json" else text)
        if not isinstance(root := loader.get_single_node(), yaml.MappingNode):
            raise ProbelineError(f"{file} holds no keys. A study has `models`, `datasets` and `experiments`.")
        lines = list(islice(_walk(root, (), file), limits.CONFIG_VALUES + 1))
        if len(lines) > limits.CONFIG_VALUES:
            raise ProbelineError(f"{file} expands to over {limits.CONFIG_VALUES:,} values. Split the study.")
        return loader.construct_document(root), dict(lines)
    except RecursionError as error:
        raise _too_deep(file) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise ProbelineError(
            f"{file}{f', line {mark.line + 1}' if mark else ''}: this is not valid YAML ({cause}). "
            "From there on, check brackets, quotes and indentation (spaces, not tabs)."
        ) from error


def _too_deep(file: Path) -> ProbelineError:
    return ProbelineError(f"{file} is nested over {limits.CONFIG_DEPTH} deep. Check its brackets and aliases.")


def _walk(node: yaml.Node, at: Keys, file: Path) -> Iterator[tuple[Keys, int]]:
    """Walk the YAML tree, and turn each key into a string, exactly as it is written."""
    if len(at) > limits.CONFIG_DEPTH:
        raise _too_deep(file)
    if isinstance(node, yaml.SequenceNode):
        for place, item in enumerate(node.value):
            yield (*at, place), item.start_mark.line + 1
            yield from _walk(item, (*at, place), file)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            name, line = key.value, key.start_mark.line + 1
            if not isinstance(name, str):
                raise ProbelineError(f"{file}, line {line}: a key must be a name. Put brackets and braces in quotes.")
            if name in seen:
                raise ProbelineError(
                    f"{file}, line {line}: '{name}' is given twice, and YAML would drop the first. "
                    "Rename or remove one."
                )
            seen.add(name)
            key.tag = _TAG + ("merge" if key.tag == _TAG + "merge" else "str")
            yield (*at, name), line
            yield from _walk(value, (*at, name), file)
    elif node.tag not in (_TAG + "str", _Loader("").resolve(yaml.ScalarNode, node.value, (True, False))):
        raise ProbelineError(
            f"{file}, line {node.start_mark.line + 1}: a study has no use for tags. Put this in quotes."
        )
