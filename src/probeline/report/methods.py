"""The paragraphs on what a study ran, for the page and for a paper.

They are made from what the tables hold, so that what was asked for and left out is not claimed.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from probeline.exhibits.citations import short
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.latex import escaped, needing
from probeline.exhibits.names import shown
from probeline.exhibits.prose import Cite, Text, joined
from probeline.kinds.parts import part_of
from probeline.kinds.shared.families import RULE_FOR_SEAT, RULE_OF_CLAIMS
from probeline.report.materials import data_in_words, models_in_words


class Methods(NamedTuple):
    paragraphs: list[Text]

    def _joined(self, cite: Callable[[list[str]], str], write: Callable[[str], str]) -> Iterator[str]:
        for paragraph in self.paragraphs:
            runs = (list(run) for _, run in groupby(filter(None, paragraph), lambda part: isinstance(part, Cite)))
            yield "".join(
                cite([part.key for part in run if isinstance(part, Cite)])
                if isinstance(run[0], Cite)
                else write("".join(map(str, run)))
                for run in runs
            ).strip()

    @property
    def plain(self) -> list[str]:
        return list(self._joined(lambda keys: f" ({'; '.join(map(short, keys))})", str))

    @property
    def latex(self) -> str:
        # A hub id is too long for a column, so a line may end after its signs.
        def write(text: str) -> str:
            return re.sub(r"(?<=\w)(/|\\_)(?=\w)", r"\1\\allowbreak{}", escaped(text))

        paragraphs = self._joined(lambda keys: rf"~\citep{{{','.join(keys)}}}", write)
        return needing(["natbib", "url"], "\n\n".join(paragraphs) + "\n")

    @property
    def keys(self) -> list[str]:
        return [part.key for paragraph in self.paragraphs for part in paragraph if isinstance(part, Cite)]


def methods_of(experiments: Sequence[Excerpt]) -> Methods:
    provenances = [excerpt.provenance for excerpt in experiments]
    paragraphs = [models_in_words(provenances), data_in_words(provenances)]
    for excerpt in experiments:
        if (passage := part_of(excerpt.kind, "report").methods(excerpt)) not in paragraphs:
            paragraphs.append(passage)
    return Methods([*filter(None, paragraphs), _statistics(experiments)])


def _statistics(experiments: Sequence[Excerpt]) -> Text:
    about = experiments[0].provenance
    datasets = {name: dataset for excerpt in experiments for name, dataset in excerpt.provenance["datasets"].items()}
    units = {name: dataset["config"].get("split_by") for name, dataset in datasets.items()}
    groups = [
        f"in {shown('dataset', name)}, those that share their {unit} count as one"
        for name, unit in units.items()
        if unit
    ]
    grouped = f" ({'; '.join(groups)})" * bool(groups)
    has_seat = any(dataset.get("format") == "seat" for dataset in datasets.values())
    text: Text = [
        f"The 95% intervals of a single model are over scored sentences or items{grouped}"
        f"{', and for SEAT over words' * has_seat}. "
    ]
    if any(excerpt.kind in ("diagnostic", "reliability") for excerpt in experiments):
        text += [
            RULE_OF_CLAIMS.removesuffix("."),
            Cite("holm1979"),
            f". {RULE_FOR_SEAT * has_seat} ".replace("  ", " "),
        ]
    versions = joined(excerpt.provenance["versions"]["probeline"] for excerpt in experiments)
    return [
        *text,
        f"All results were computed with probeline {versions} and the seed {about['seed']}; the settings of "
        "methods that we do not state are its defaults.",
    ]
