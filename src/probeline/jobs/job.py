"""The base of every job: a typed object that the plan writes to a file, and that a rule's script reads back.

A field is a setting unless it is marked as an `Input` or as `Context`. Inputs and settings make up the job's key.
"""

import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from probeline.corpus.extracts import Extract
from probeline.jobs.compute import Compute
from probeline.settings.method import Method
from probeline.store.contents import StoredConfig

Role = Literal["input", "setting", "context"]
T = TypeVar("T")
Input = Annotated[T, "input"]
"""The paths of other jobs' outputs, nested in any way. The rule names the field among its inputs."""
Context = Annotated[T, "context"]
"""A value that the step needs but that does not affect its result, such as the device."""


class Job(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, protected_namespaces=())

    rule: ClassVar[str]
    writes: ClassVar[tuple[str, ...]]
    """The paths of its outputs, as its rule has them."""
    publishes: ClassVar[bool] = False
    """Whether those lie in the study's folder. Its rule's output is then a draft, which the job copies there."""
    version: ClassVar[int | None] = None
    """For a step that can take hours, this number stands in the key where its code would.

    Raise it when the step's results change. tests/test_versions.py fails if they do and it does not.
    """

    outputs: Context[tuple[Path, ...]] = ()
    """The graph fills them in."""
    subject: Context[str] = ""
    """What an error message starts with."""
    about: Context[dict[str, str]] = {}
    """The model, dataset, split, property, view and method that it is for, by the study's names for them."""
    checksums: list[str] = []
    """Those of the users' files behind its `methods`. The graph fills them in."""

    @property
    def output(self) -> Path:
        (output,) = self.outputs
        return output

    @property
    def is_repeatable(self) -> bool:
        """False if the job may give another result when it runs again, as a hub's model does after a new commit."""
        return True

    def extract(self, field: str) -> Extract | None:
        """Return the part that the job reads of the splits in an input field, or None if it reads them whole."""
        return Extract() if field in ("text", "texts", "seen", "tuned_on") else None

    @property
    def methods(self) -> list[Method]:
        """The probes, erasers, measures and behaviours that the job runs."""
        return [value for _, value in self if isinstance(value, Method)]

    @property
    def code(self) -> list[str]:
        """The modules, or `module:Name`s, that the job runs although its script does not import them."""
        names = (
            name for method in self.methods for name in (type(method).__module__, getattr(method, "implementation", ""))
        )
        return [type(self).__module__, *filter(None, names)]

    @classmethod
    def fields_of(cls, role: Role) -> set[str]:
        def role_of(marks: list[Any]) -> str:
            return next((mark for mark in marks if isinstance(mark, str)), "setting")

        return {name for name, field in cls.model_fields.items() if role_of(field.metadata) == role}

    def as_json(self, role: Role) -> StoredConfig:
        return self.model_dump(mode="json", include=self.fields_of(role))

    def input_paths(self, *fields: str) -> list[Path]:
        """Return the paths in the given input fields, or in all input fields if none is given."""
        inputs = self.fields_of("input")
        return [path for name, value in self if name in inputs and name in (fields or inputs) for path in _paths(value)]


def _paths(nested: Any) -> Iterator[Path]:
    if isinstance(nested, Path):
        yield nested
    elif nested:
        for part in dict(nested).values() if isinstance(nested, dict | BaseModel) else nested:
            yield from _paths(part)


class PackedJob(BaseModel):
    """A job of any class, as JSON data."""

    type: str
    job: StoredConfig

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(type=f"{type(job).__module__}:{type(job).__name__}", job=job.model_dump(mode="json"))

    def unpack(self) -> Any:
        return pkgutil.resolve_name(self.type).model_validate(self.job)


class HeavyJob(Job):
    """A job that takes several threads, or a GPU."""

    compute: Context[Compute]


class OnModel(HeavyJob):
    """A job that loads a model."""

    manifest: Input[Path]
    model_path: Context[str]


class Check(Job):
    """A light job that refuses unsuitable settings or inputs before any heavy job starts."""

    rule, writes = "check", ("results/cache/checks/{name}.json",)
    step: ClassVar[str]
    """The function that is given this job, as `module:name`. It raises ProbelineError to refuse."""

    @property
    def code(self) -> list[str]:
        return [*super().code, self.step]
