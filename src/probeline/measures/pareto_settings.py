"""The settings of the Pareto frontier."""

import json
from typing import Literal

from probeline.measures.settings import AtBest
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Arguments
from probeline.settings.section import Several


class Pareto(AtBest):
    """Accuracy against complexity, with the frontier and its hypervolume (Pimentel et al. 2020)."""

    title = "the Pareto frontier of accuracy and complexity"
    citation = "pimentel2020pareto"
    implementation = "probeline.measures.pareto:frontier"

    method: Literal["pareto"] = "pareto"
    ladder: Several[Arguments] | None = None
    """Changes to the probe's settings, as in `[{rank: 1}, {rank: 4}]`. Most probes have a ladder of their own."""

    def obstacle(self, probe: ProbeMethod, task: str) -> str | None:
        if cause := super().obstacle(probe, task):
            return cause
        if not (self.ladder or probe.ladder):
            return f"`{probe.label}` has no simpler and more complex forms, unless `ladder` names some"
        if unknown := [key for rung in self.ladder or [] for key in rung if not probe.takes(key)]:
            return f"`{probe.label}` has no setting `{unknown[0]}`"
        return None

    def rungs(self, probe: ProbeMethod) -> dict[str, Arguments]:
        """The probe's arguments at each rung of the ladder, by the rung's name."""

        def name_of(rung: Arguments) -> str:
            return ", ".join(f"{key} {json.dumps(value).strip('[]')}" for key, value in rung.items()).replace('"', "")

        return {name_of(rung): probe.changed(rung).arguments for rung in self.ladder or probe.ladder}

    def arguments_for(self, probe: ProbeMethod, view: str, dataset: str) -> Arguments:
        return {"ladder": self.rungs(probe)}
