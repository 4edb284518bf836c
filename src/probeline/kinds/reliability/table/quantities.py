"""Sort the results of several experiments into quantities, each with its runs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from probeline.stats.family import Runs
from probeline.stats.scales import CHANGE
from probeline.store.measures import Measured, Quantity
from probeline.store.table import family_of


class Family(NamedTuple):
    """The runs of one quantity."""

    results: dict[str, list[Measured]]
    """The results by model seed. Each list has one result for each probe seed."""

    @property
    def runs(self) -> Runs:
        return [[result.measure for result in seed] for seed in self.results.values()]

    @property
    def everyone(self) -> list[Measured]:
        return [result for seed in self.results.values() for result in seed]

    @property
    def repeats(self) -> list[Measured]:
        """The results that separate attempts would get.

        Each model seed gives one result, taking the probe seeds in turn. A single model gives all its probe seeds.
        """
        seeds = list(self.results.values())
        return (
            [seed_runs[number % len(seed_runs)] for number, seed_runs in enumerate(seeds)]
            if len(seeds) > 1
            else seeds[0]
        )

    def is_twin_of(self, other: "Family") -> bool:
        return set(self.results) == set(other.results)

    def ordered_as(self, other: "Family") -> "Family":
        return Family({seed: self.results[seed] for seed in other.results})


def sort_results(results: Sequence[tuple[str, Measured]]) -> dict[Quantity, Family]:
    """Group results, each given with its experiment's name, by quantity.

    Where seeds have the same weights, the first stands for all of them.
    """
    weights = {row["model"]: row["weights"] for _, (row, _) in results if "weights" in row}
    families: dict[Quantity, Family] = {}
    first: dict[tuple[Quantity, str], str] = {}
    for experiment, result in results:
        quantity, model, seed = Quantity.of(experiment, result.row), result.row["model"], result.row.get("seed", "")
        if first.setdefault((quantity, weights.get(model, model)), seed) == seed:
            families.setdefault(quantity, Family({})).results.setdefault(seed, []).append(result)
    return families


def variants(quantities: Iterable[Quantity], field: str) -> Iterator[list[Quantity]]:
    """Sets of quantities that differ in `field` alone."""
    sets: dict[Quantity, list[Quantity]] = {}
    for quantity in quantities:
        sets.setdefault(quantity._replace(**{field: ""}), []).append(quantity)
    return iter(sets.values())


def share_items(first: Family, second: Family) -> bool:
    return bool({*first.repeats[0].measure.units} & {*second.repeats[0].measure.units})


_LEADING = {
    "accuracy",
    "r2",
    "uuas",
    "root_accuracy",
    "selectivity",
    "excess_damage",
    "stereotype_score",
    "effect_size",
    "pair_accuracy",
}


def headlines(
    final: list[Quantity], families: dict[Quantity, Family], tables: dict[str, pd.DataFrame]
) -> list[Quantity]:
    """Return the quantities that the report speaks of.

    These are the totals, at a probe's best layer on dev, and by the first of the methods that score the same items.
    """
    chosen = [
        quantity
        for quantity in final
        if quantity.measure.removesuffix(CHANGE) in _LEADING
        and (quantity.group == "all" or quantity.measure.startswith("effect_size"))
        and (quantity.condition == "amnesic" if quantity.measure.endswith(CHANGE) else quantity.condition != "random")
    ]
    best = {name: _best_layers(rows) for name, rows in tables.items()}
    chosen = [
        quantity
        for quantity in chosen
        if quantity.condition != "probe" or quantity.layer == best[quantity.experiment].get(_fit(quantity))
    ]
    repeated = {
        quantity
        for alternatives in variants(
            (quantity for quantity in chosen if quantity.condition in ("vanilla", "amnesic")), "method"
        )
        for place, quantity in enumerate(alternatives)
        if any(share_items(families[quantity], families[other]) for other in alternatives[:place])
    }
    return [quantity for quantity in chosen if quantity not in repeated]


def _fit(quantity: Quantity) -> tuple[str, ...]:
    return quantity.model, quantity.checkpoint, quantity.dataset, quantity.property, quantity.view, quantity.method


def _best_layers(rows: pd.DataFrame) -> dict[Any, str]:
    dev = rows[rows.metric.str.startswith("dev_")]
    keys = [family_of(dev), "checkpoint", "dataset", "property", "view", "method"]
    return {key: fit_rows.groupby("layer", sort=False).value.mean().idxmax() for key, fit_rows in dev.groupby(keys)}
