"""The settings of the scores for each label."""

from typing import Literal

from probeline.measures.settings import OfProbe


class MacroF1(OfProbe):
    """Macro F1; precision, recall and F1 for each label; and the confusion matrix at the best layer."""

    title = "macro F1"
    implementation, refits = "probeline.measures.labels:f1_scores", False

    method: Literal["macro_f1"] = "macro_f1"
