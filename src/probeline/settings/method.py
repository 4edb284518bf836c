"""The base of the settings of every probe, eraser, measure and behaviour.

A method's numerics are imported only by the job that runs them, so that reading a config never imports torch.
"""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from probeline.files import digest, sha256
from probeline.settings.own_code import checksum_of, file_of, load
from probeline.settings.section import BadKey, Section, not_there

Arguments = dict[str, Any]
"""The keyword arguments of a class or function."""


class Method(Section):
    implementation: ClassVar[str]
    """Its numerics, as `module:Name`."""
    title: ClassVar[str]
    """What the report's paragraph on methods calls it."""
    citation: ClassVar[str | None] = None
    """Its key in exhibits/references.bib."""
    streams: ClassVar[bool] = False
    """Whether it can be fitted on rows that stay on disk."""

    method: str
    """Which method."""
    name: str | None = Field(default=None, min_length=1)
    """The method's name in tables and figures; needed to tell two settings of one method apart."""

    @property
    def label(self) -> str:
        """The method's name in tables."""
        return self.name or self.method

    @property
    def description(self) -> str:
        """The method's title, with any setting that a reader must know."""
        return self.title

    @property
    def uses_gpu(self) -> bool:
        return True

    @property
    def arguments(self) -> Arguments:
        return self.model_dump(mode="json", exclude={"method", "name"})

    def resolve(self) -> Any:
        """Return the method's class or function."""
        return pkgutil.resolve_name(self.implementation)

    def build(self, arguments: Arguments | None = None) -> Any:
        """A new instance, by default with its own settings as arguments."""
        return self.resolve()(**self.arguments if arguments is None else arguments)

    def checksum(self, of_file: Callable[[Path], str] = sha256) -> str:
        """Return the checksum of the user's files that the method is made from, or "" if it needs none."""
        return ""

    def require_files(self, *at: str | int) -> None:
        """Refuse it if one of those files is not there."""

    def takes(self, key: str) -> bool:
        return key in self.arguments or "options" in type(self).model_fields

    def changed(self, changes: Arguments) -> Self:
        """Return a copy with other settings. For code that is not ours, the settings are its options."""
        keys = self.model_dump()
        return self.model_validate(keys | ({"options": keys["options"] | changes} if "options" in keys else changes))

    def unnamed(self) -> Self:
        """Return the method without its name, as a job takes it.

        Studies that give one method different names then share its results.
        """
        return self.model_copy(update={"name": None})


class Own(Method):
    """A method whose code is the user's."""

    method: Literal["own"] = "own"
    code: str = Field(pattern=r"^.+:\w+$")
    """`file.py:Name`, or `module:Name`. An edit to it, or to a module beside it that it imports, reruns its uses."""
    options: Arguments = Field(default={})
    """Its keyword arguments."""

    @property
    def label(self) -> str:
        return self.name or self.description

    @property
    def description(self) -> str:
        return self.code.rpartition(":")[2]

    @property
    def arguments(self) -> Arguments:
        return self.model_dump(mode="json")["options"]

    def resolve(self) -> Any:
        return load(self.code)

    def checksum(self, of_file: Callable[[Path], str] = sha256) -> str:
        """An option that names a file, such as a word list, makes that file count too."""
        code, files = checksum_of(self.code, of_file), [of_file(file) for file in _files_among(self.options)]
        return digest([code, files]) if files else code

    def require_files(self, *at: str | int) -> None:
        if not file_of(self.code):
            raise not_there(f"there is no file or module '{self.code.rpartition(':')[0]}'", *at)


def _files_among(value: object) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _files_among(part)
    elif isinstance(value, str):
        with suppress(OSError, RuntimeError):  # a text that is too long for a path, or that names no user's home
            if (path := Path(value).expanduser()).is_file():
                yield path


def require_distinct_names(methods: Sequence[Method], key: str) -> None:
    labels = [method.label for method in methods]
    for place, label in enumerate(labels):
        if label in labels[:place]:
            raise BadKey(f"two methods are called '{label}'. Give one of them a `name`.", key, place)
