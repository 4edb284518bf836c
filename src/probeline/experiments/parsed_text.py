"""What the methods that read trees off the model itself start from."""

from typing import Any, NamedTuple

from probeline.config.layers import HEAD, resolve_layers
from probeline.corpus.sentence import sentences_in
from probeline.devices import choose_device
from probeline.experiments.division import open_division
from probeline.experiments.treebank import Parse, parses_of, require_trees, tree_counts
from probeline.job import Job
from probeline.models.alignment import Pieces
from probeline.models.extraction import Extraction
from probeline.models.manifest import reopen
from probeline.models.selection import RowSettings
from probeline.models.word_links import is_readable
from probeline.store.records import read_json


class Split(NamedTuple):
    parses: list[Parse]
    pieces: list[Pieces]
    counts: dict[str, Any]
    name: str


class ParsedText:
    def __init__(self, job: Job) -> None:
        self._job, settings, manifest = job, job.settings, read_json(job.inputs["manifest"], "manifest")
        random_seed = settings["study_seed"] if settings["random_model"] else None
        self.model = reopen(job.context["model"], manifest, choose_device(job.context["device"]), random_seed)
        self._division = open_division(job.inputs, settings)
        self.condition = "random_model" if settings["random_model"] else "probe"
        self.layers = [one for one in resolve_layers(settings["layers"], manifest["depth"]) if one not in ("0", HEAD)]
        """The blocks: no word sees another in the embeddings."""

    def read(self, role: str) -> Split:
        """The sentences of its dump that have a tree, and that fit in the model's window."""
        split = (annotation := self._division[role])["split"]
        inputs, rows = self._job.inputs, RowSettings(**self._job.settings["rows"][split])
        text = read_json(inputs["texts"][split], "text")
        extraction = Extraction(self.model, sentences_in(text), rows)
        pieces, parses = extraction.pieces, parses_of(annotation)
        parses = [one for one in parses if one.sentence < len(pieces) and is_readable(self.model, pieces[one.sentence])]
        require_trees(parses, split)
        counts = tree_counts(extraction.counts, annotation, parses)
        return Split(parses, [pieces[one.sentence] for one in parses], counts, split)
