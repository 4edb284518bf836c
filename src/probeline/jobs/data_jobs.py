"""The jobs that bring in corpora and items."""

import re
from pathlib import Path

from probeline.corpus.label_edits import LabelEdit
from probeline.corpus.reading import Reading
from probeline.jobs.job import Context, Input, Job
from probeline.settings.method import Arguments

TEXT_VERSION = 1
"""The version of the text that the readers make of a file, for the keys of dumps and trainings on fetched data.

Raise it when a reader gives other sentences than before. The text of the user's own files is hashed instead.
"""
LABELS_VERSION = 1
"""The same for the labels, as they are read and edited. It is in the keys of the trainings that read them."""


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


class DownloadJob(Job):
    rule, writes, version = "download", ("results/cache/downloads/{name}",), 1

    url: str
    sha256: str | None

    @property
    def is_repeatable(self) -> bool:
        return bool(self.sha256)


class ExportJob(Job):
    rule, writes, version = "export", ("results/cache/exports/{name}.jsonl",), 1

    path: Context[str]
    content: str | dict[str, str]
    """The dataset's hub id, or the checksums of its folder's files."""
    subset: str | None
    revision: str | None
    splits: dict[str, str]

    @property
    def is_repeatable(self) -> bool:
        return isinstance(self.content, dict) or is_commit(self.revision)


class OnFiles(Job):
    """A job that can read the user's own files."""

    sha256: list[str] = []
    """The checksums of the user's own files.

    These files are not Snakemake inputs, because a time stamp can miss or invent a change.
    """
    names: list[str] = []
    """The files' names without their folders, if the output records them."""
    shown: Context[list[str]]
    """The files' names in messages. The user's own files are named by their paths."""


class OnData(OnFiles):
    files: Input[list[Path]] = []
    """The downloads or the export that it reads in place of the user's files."""


class ParseJob(OnData):
    rule, writes = "parse", ("results/cache/data/{name}.text.json", "results/cache/data/{name}.labels.json")

    reading: Reading
    is_archive: bool = False

    @property
    def code(self) -> list[str]:
        return [*super().code, self.reading.reader]


class RelabelJob(Job):
    rule, writes = "relabel", ("results/cache/relabelled/{name}.json",)

    labels: Input[Path]
    other_splits: Input[list[Path]]
    """The dataset's other splits, since one file may show the decimal sign that another leaves in doubt."""
    edits: dict[str, LabelEdit]
    continuous: list[str]
    decimal: str | None
    seed: int


class ItemsJob(OnData):
    rule, writes = "items", ("results/cache/items/{name}.json",)

    reader: str
    options: Arguments
    split_by: str | None
    encoding: str | None

    @property
    def code(self) -> list[str]:
        return [*super().code, self.reader]
