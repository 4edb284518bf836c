"""The metrics whose reliability is studied."""

from typing import NamedTuple


class Scale(NamedTuple):
    title: str
    neutral: float | None
    """The value that means "no effect", if there is one."""
    difference: float = 2
    """The default for "seeds and items needed"."""
    digits: int = 1
    limits: tuple[float, float] = (-100, 100)

    @property
    def is_percent(self) -> bool:
        return self.limits[1] == 100


SHARE, _OPEN = (0, 100), (-float("inf"), float("inf"))
MEASURES = {
    "accuracy": Scale("probe accuracy", None, limits=SHARE),
    "selectivity": Scale("selectivity", 0),
    "gain_over_random_model": Scale("gain over random weights", 0),
    "r2": Scale("probe R²", 0, limits=(-float("inf"), 100)),
    "macro_f1": Scale("macro F1", None, limits=SHARE),
    "compression": Scale("compression", None, 0.2, 2, (0, float("inf"))),
    "conditional_information": Scale("conditional information", 0, 0.02, 3, _OPEN),
    "uuas": Scale("UUAS", None, limits=SHARE),
    "root_accuracy": Scale("root accuracy", None, limits=SHARE),
    "accuracy_drop": Scale("accuracy drop", 0),
    "excess_damage": Scale("excess damage", 0, 0.02, 3, _OPEN),
    "log_odds_ratio": Scale("log odds-ratio", 0, 0.2, 2, _OPEN),
    "interchange_accuracy": Scale("interchange accuracy", None, limits=SHARE),
    "interchange_selectivity": Scale("selectivity of the swap", 0, 0.2, 2, _OPEN),
    "overall_log_odds_ratio": Scale("overall log odds-ratio", 0, 0.2, 2, _OPEN),
    "overall_selectivity": Scale("overall selectivity", 0, 0.2, 2, _OPEN),
    "stereotype_score": Scale("stereotype score", 50, limits=SHARE),
    "lm_score": Scale("LM score", 50, limits=SHARE),
    "icat": Scale("ICAT", None, limits=SHARE),
    "effect_size": Scale("effect size", 0, 0.2, 2, _OPEN),
    "pair_accuracy": Scale("pair accuracy", 50, limits=SHARE),
    "held_out_loss": Scale("held-out loss", None, 0.02, 3, (0, float("inf"))),
}
MEAN_ABSOLUTE = "mean_absolute_effect_size"
"""SEAT's total over several tests. A reliability experiment studies the tests themselves."""
CHANGE = "_change"
"""Appended to a diagnostic's metric: its value under an edit, minus that without."""
MEASURES |= {
    metric + CHANGE: scale._replace(
        title=f"change in {scale.title}", neutral=0, limits=(-scale.limits[1], scale.limits[1])
    )
    for metric, scale in MEASURES.items()
    if metric in ("stereotype_score", "lm_score", "icat", "effect_size", "pair_accuracy")
}

LEVEL = 0.05
"""That of every test."""
