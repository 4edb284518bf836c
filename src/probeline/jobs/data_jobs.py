"""The jobs that bring in corpora and items."""

from pathlib import Path

from probeline.corpus.label_edits import LabelEdit
from probeline.corpus.reading import Reading
from probeline.jobs.job import Context, Input, Job
from probeline.settings.method import Arguments


class DownloadJob(Job):
    rule, writes = "download", ("results/cache/downloads/{name}",)

    url: str
    sha256: str | None


class ExportJob(Job):
    rule, writes = "export", ("results/cache/exports/{name}.jsonl",)

    path: Context[str]
    content: str | dict[str, str]
    """The dataset's hub id, or the checksums of its folder's files."""
    subset: str | None
    revision: str | None
    splits: dict[str, str]


class OnFiles(Job):
    """A job that can read the user's own files."""

    sha256: list[str] = []
    """The checksums of the user's own files.

    These files are not Snakemake inputs, because a time stamp can miss or invent a change.
    """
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
