"""The erasers that each cell of an amnesic experiment fits, and what is measured under each."""

from dataclasses import dataclass, field
from typing import Any

from probeline.config.amnesic import At
from probeline.config.experiments import DECIDING, AmnesicExperiment
from probeline.config.methods import Inlp, Leace, Method, Scrubbing


@dataclass(frozen=True)
class Fit:
    method: Method = field(hash=False)
    at: At | None = field(default=None, hash=False)
    """The words that it is fitted on and applied to, with `fit_at`."""
    stands_in: bool = False
    """Whether it is run only to test another eraser's specificity."""

    @property
    def name(self) -> str:
        return self.method.label + " (stand-in)" * self.stands_in + (f" at {self.at.title}" if self.at else "")

    def measured(self, experiment: AmnesicExperiment, elsewhere: bool = False) -> dict[str, Any]:
        """The settings of its intervention that depend on the fit. `elsewhere` is whether another dataset is scored."""
        method, listed, places = self.method, not self.stands_in, [self.at] if self.at else experiment.at
        restored = listed and "restored" in experiment.controls and method.erases and not isinstance(method, Scrubbing)
        restored &= method.label in (experiment.restored.erasers or [method.label])
        return {
            "at": [(at.title, at.model_dump()) for at in places] if places else [("", None)],
            "controls": [name for name in experiment.controls if name in (*DECIDING, "dropout") and listed],
            "curve": experiment.curve if isinstance(method, Inlp) else 0,
            "probed_layers": experiment.probed_layers if listed else None,
            "restored": experiment.restored.model_dump(exclude={"erasers"}) if restored else None,
            # The eraser's own job tests it on the rows of its kind in the scored split.
            "test_holding": listed and method.erases and (elsewhere or bool(experiment.at and not self.at)),
        }


def fits_of(experiment: AmnesicExperiment) -> list[Fit]:
    """Those that get rows and verdicts of their own."""
    if experiment.fit_at:
        return [Fit(method, at) for method in experiment.erasers for at in experiment.at or []]
    return [Fit(method) for method in experiment.erasers]


def stand_in_for(fit: Fit, experiment: AmnesicExperiment) -> Fit | None:
    """LEACE at the same site, for an eraser that has no placebos of its own."""
    if experiment.behaviour == "none" or not fit.method.erases or experiment.placebos_of(fit.method):
        return None
    listed = next((method for method in experiment.erasers if isinstance(method, Leace)), None)
    return Fit(listed or Leace(), fit.at, stands_in=listed is None)


def table_settings(experiment: AmnesicExperiment) -> dict[str, Any]:
    fits = {
        fit.name: {
            "key": {"method": fit.method.label, "position": fit.at.title if fit.at else ""},
            "erases": fit.method.erases,
            "stand_in": stand_in.name if (stand_in := stand_in_for(fit, experiment)) else None,
        }
        for fit in fits_of(experiment)
    }
    return {"fits": fits}
