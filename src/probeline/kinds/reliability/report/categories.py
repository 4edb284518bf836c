"""The tables by category of a reliability experiment."""

from collections.abc import Iterator

from probeline.exhibits.summary import HEADINGS, Line, Summary, shared_by
from probeline.kinds.reliability.findings import Finding
from probeline.kinds.reliability.spread import Spread

_COLUMNS = {
    "mean": ("mean", None),
    "SD of seeds": ("sd", None),
    "SD of probe seeds": ("probe_seed_sd", None),
    "model seed's share": ("share_model_seed", 0),
    "sign flips": ("sign_flips", 0),
    "significance flips": ("significance_flips", 0),
    "kappa": ("kappa", 2),
    "to find": ("stated_difference", None),
    "seeds needed": ("seeds_needed", 0),
    "items needed": ("items_needed", 0),
}
_KEYS = ["property", "dataset", "measure", "train_dataset", "view", "method", "layer", "position", "group"]
_HELP = (
    "At the last checkpoint. The share is in per cent of the variance of one run's score, and needs three seeds. "
    "Flips are the per cent of pairs of runs that disagree, and kappa is their agreement on "
    "single items. Seeds (in each of two families) and items (for two single models) are what it takes to find the "
    "stated difference 80% of the time."
)


def category_tables(spread: Spread) -> Iterator[Summary]:
    for family, rows in spread.by_category().groupby("model", sort=False):
        for experiment, means in rows[rows.metric == "mean"].groupby("experiment", sort=False):
            about, lines = (
                {"model": str(family)} | shared_by(means, [key for key in _KEYS if key != "measure"]),
                list[Line](),
            )
            for _, part in means.groupby(["property", "dataset", "measure"], sort=False):
                for quantity in part.to_dict("records"):
                    result = Finding(spread, quantity)
                    line: Line = {HEADINGS.get(key, key): quantity[key] for key in _KEYS if key not in about}
                    line["measure"] = result.scale.title
                    lines.append(line | {heading: result.number(*column) for heading, column in _COLUMNS.items()})
            yield Summary("categories", "By category", _HELP, lines, about | {"experiment": str(experiment)})
