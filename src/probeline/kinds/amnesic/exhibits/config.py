"""The `exhibits:` section of a study."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from probeline.corpus.class_names import Property
from probeline.exhibits.config import Inches
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.shared.config import View
from probeline.settings.section import BadKey, Section, Several, require_known

TABLES = ("summary", "labels")


def _as_target(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise BadKey("the name becomes a target. Use a letter, then letters, digits and '_'.")
    return name


ExhibitName = Annotated[str, AfterValidator(_as_target)]


class Exhibit(Section):
    """A table or figure for a paper, from one or more amnesic experiments. Its name is a Snakemake target."""

    show: Literal["summary", "labels", "rounds", "layers", "recovery", "positions"]
    """A table: `summary` or `labels`. A figure: `rounds`, `layers`, `recovery` or `positions`."""
    experiments: Several[str]
    """Names from `experiments`."""
    title: str | None = None
    """The start of its caption."""
    width: Inches | None = None
    """For a figure, in place of that of `figures`."""
    views: Several[View] | None = None
    """Only these views."""
    erasers: Several[str] | None = None
    """Only these erasers."""
    properties: Several[Property] | None = None
    """Only these properties."""
    curves: Several[Literal["random", "control_task", "probe"]] = Field(default=["random"])
    """With `show: rounds`: what to draw beside the eraser. `probe` is the accuracy of INLP's next classifier."""

    def require_fit(self, experiments: dict[str, AmnesicExperiment], *at: str) -> None:
        """Refuse an exhibit that does not fit `experiments`, which are the study's amnesic experiments."""
        if not experiments:
            raise BadKey("an exhibit shows amnesic experiments, and this study has none. Remove it.", *at)
        for place, name in enumerate(self.experiments):
            require_known("amnesic experiment", name, experiments, *at, "experiments", place)
        shown = [experiments[name] for name in self.experiments]
        if any(not experiment.has_behaviour for experiment in shown):
            raise BadKey("an exhibit shows a behaviour, and one of these has none. Remove it.", *at, "experiments")
        if len({experiment.behaviour.model_dump_json() for experiment in shown}) > 1:
            raise BadKey("these experiments measure different behaviours. Give each its exhibit.", *at, "experiments")
        offered: dict[str, list[str]] = {
            "views": [view for experiment in shown for view in experiment.views],
            "erasers": [eraser.label for experiment in shown for eraser in experiment.erasers],
            "properties": [property for experiment in shown for property in experiment.properties],
        }
        for key, names in offered.items():
            for place, name in enumerate(getattr(self, key) or []):
                require_known("name", name, names, *at, key, place)
        needs = {"rounds": "curve", "recovery": "probed_layers", "positions": "at"}.get(self.show)
        for name, shown_experiment in zip(self.experiments, shown, strict=True):
            if needs and not getattr(shown_experiment, needs):
                raise BadKey(f"this figure needs `{needs}` in the experiment '{name}'. Add it there.", *at, "show")
            if self.show == "rounds" and "control_task" in set(self.curves) - set(shown_experiment.controls):
                raise BadKey(f"add `control_task` to the `controls` of the experiment '{name}'.", *at, "curves")
