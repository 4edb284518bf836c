"""What tables and figures call conditions, and how they name a row."""

from collections.abc import Mapping, Sequence
from typing import Any

CONTROL_HEADINGS = {
    "random": "random",
    "random_matched": "matched",
    "mean_shift": "mean shift",
    "placebo": "placebos",
    "stand_in": "LEACE instead",
    "stand_in_placebo": "LEACE's placebos",
    "dropout": "dropout",
    "control_task": "control task",
    "restored": "restored",
    "restored_shuffled": "shuffled",
}

KEY_FORMS = {"layer": "layer {}", "train_dataset": "fitted on {}", "position": "at {}", "versus": "against {}"}


def label(row: Mapping[str, Any], columns: Sequence[str]) -> str:
    return ", ".join(KEY_FORMS.get(column, "{}").format(row[column]) for column in columns if row[column])
