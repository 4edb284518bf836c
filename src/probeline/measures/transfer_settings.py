"""The settings of transfer between datasets."""

from typing import Literal

from probeline.corpus.tasks import CLASSES, NUMBERS
from probeline.measures.settings import AtBest
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Arguments


class Transfer(AtBest):
    """Fit on each dataset and score on each, with equally many training rows. One without the property is skipped."""

    title = "transfer between datasets"
    implementation, tasks = "probeline.measures.transfer:transfer", (CLASSES, NUMBERS)
    takes_pieces = True

    method: Literal["transfer"] = "transfer"

    def arguments_for(self, probe: ProbeMethod, view: str, dataset: str) -> Arguments:
        return {"name": dataset}
