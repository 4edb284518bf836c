"""What stands for a split in a key: the text or the labels that the job reads, whichever file holds them."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from probeline.corpus.extracts import Extract, columns_for
from probeline.errors import ProbelineError
from probeline.files import digest
from probeline.jobs.data_jobs import LABELS_VERSION, TEXT_VERSION, ParseJob, RelabelJob
from probeline.jobs.fingerprints import Fingerprints
from probeline.jobs.job import Job


class Contents:
    """The user's own files are read while planning, once for each of their versions.

    A fetched file is not there yet, so it is known by where it comes from and how it is read.
    """

    def __init__(self, maker: Callable[[Path], tuple[Job, str]], fingerprints: Fingerprints) -> None:
        """`maker` gives the job that writes a path, with its key."""
        self._maker, self._fingerprints = maker, fingerprints
        self._stored = cache(self._store)
        self.identity = cache(self._identity)

    def _identity(self, path: Path, extract: Extract, whatever_the_code: bool) -> str:
        """Return a digest of the `extract` of a split's text or labels file."""
        job, key = self._maker(path)
        parse, parse_key = self._maker(job.labels) if isinstance(job, RelabelJob) else (job, key)
        assert isinstance(parse, ParseJob)
        is_text = path == parse.outputs[0]

        def hashed() -> str:
            stored = json.loads(self._stored(job.outputs)[not is_text])
            return digest(extract.of_text(stored) if is_text else extract.of_labels(stored))

        if not parse.files:
            with suppress(ProbelineError):  # the job that reads the file will say what is wrong with it
                code = self._fingerprints.code(Extract.__module__)
                return self._fingerprints.derived(digest([key, is_text, repr(extract), code]), hashed)
        origin = [TEXT_VERSION, [self._maker(file)[1] for file in parse.files], parse.as_json("setting")]
        if is_text:
            return digest(origin)
        edits = _edits_of(job, extract) if isinstance(job, RelabelJob) else None
        return digest([origin, edits, LABELS_VERSION if whatever_the_code else parse_key, repr(extract.rival_of)])

    def _store(self, outputs: tuple[Path, ...]) -> tuple[str, str]:
        """Return the JSON of a split's text and of its labels, as the job with these outputs will write them."""
        from probeline.jobs.parsing import edit_labels, parse  # which imports numpy

        def labels_in(path: Path) -> Any:
            return json.loads(self._stored(self._maker(path)[0].outputs)[1])

        if isinstance(job := self._maker(outputs[0])[0], RelabelJob):
            edit_labels(job, annotation := labels_in(job.labels), list(map(labels_in, job.other_splits)))
            return "", json.dumps(annotation)
        assert isinstance(job, ParseJob)
        text, annotation = parse(job)
        return json.dumps(text), json.dumps(annotation)


def _edits_of(job: RelabelJob, extract: Extract) -> object:
    """Return the job's settings as far as they can change the extract, or None if they cannot."""
    settings, edited = job.as_json("setting"), {*job.edits, *job.continuous}
    if extract.properties is None or extract.rival_of:
        return settings
    columns = columns_for(extract.properties, edited)
    if any(job.edits[name].of for name in columns if name in job.edits):  # it is cut from another, perhaps edited one
        return settings
    edits = {name: [settings["edits"].get(name), name in job.continuous] for name in columns}
    return [edits, job.decimal, job.seed] if edits else None
