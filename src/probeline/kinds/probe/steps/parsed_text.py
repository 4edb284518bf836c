"""The model and the parsed sentences for the methods that read trees off the model itself."""

from typing import NamedTuple

from probeline.corpus.annotation import sentences_in
from probeline.corpus.division import Counts
from probeline.jobs.fit_inputs import division_of
from probeline.jobs.model_inputs import model_of
from probeline.kinds.probe.jobs import ParsingJob
from probeline.kinds.probe.treebank import Parse, parses_of, require_trees, tree_counts
from probeline.models.alignment import Pieces
from probeline.models.extraction import Extraction
from probeline.models.word_links import is_readable
from probeline.sites import resolve_layers
from probeline.store.records import read_json


class ParsedSplit(NamedTuple):
    parses: list[Parse]
    pieces: list[Pieces]
    counts: Counts
    name: str


class ParsedText:
    def __init__(self, job: ParsingJob) -> None:
        self._job, self._division = job, division_of(job)
        self.model = model_of(job, job.study_seed if job.random_model else None)
        self.condition = "random_model" if job.random_model else "probe"
        layers = resolve_layers(job.layers, read_json(job.manifest, "manifest"))
        self.layers = [layer for layer in layers if layer.isdecimal() and layer != "0"]
        """The layers that are blocks. The embeddings are left out, since no word sees another there."""

    def read(self, role: str) -> ParsedSplit:
        """Return the sentences of this role's dump that have a tree and that fit in the model's window."""
        split = (annotation := self._division[role])["split"]
        extraction = Extraction(
            self.model, sentences_in(read_json(self._job.texts[split], "text")), self._job.rows[split]
        )
        pieces, parses = extraction.pieces, parses_of(annotation)
        parses = [
            parse
            for parse in parses
            if parse.sentence < len(pieces) and is_readable(self.model, pieces[parse.sentence])
        ]
        require_trees(parses, split)
        counts = tree_counts(extraction.counts, annotation, parses)
        return ParsedSplit(parses, [pieces[parse.sentence] for parse in parses], counts, split)
