"""The short tables of amnesic experiments, for the report and for exhibits."""

from collections.abc import Iterator

import pandas as pd

from probeline.exhibits.names import CONTROL_HEADINGS
from probeline.exhibits.summary import Line, Numbers, Summary, capital
from probeline.kinds.amnesic.excerpt import Excerpt

_SITE = ["model", "dataset", "train_dataset", "view", "property", "layer", "position", "method"]
_HEADINGS = {"train_dataset": "fitted on", "method": "eraser"}
_CONTROLS_HELP = (
    "Random removes as many directions, matched moves each row as far, and mean shift moves only the rows' mean. "
    "Placebos erase meaningless properties of the same shape."
)

_PLACEBO_TESTS = {
    "": ("amnesic", "placebo"),
    "within strata": ("within_strata", "within_strata_placebo"),
    "LEACE instead": ("stand_in", "stand_in_placebo"),
    "LEACE within strata": ("stand_in_within_strata", "stand_in_within_strata_placebo"),
}


class _Erasures:
    """Each eraser at each site, and what the tables hold about it."""

    def __init__(self, excerpt: Excerpt) -> None:
        rows = excerpt.rows
        self.numbers, self.behaviour = Numbers(rows), excerpt.behaviour
        sites = rows[(rows.metric == "rank") & (rows.condition == "amnesic") & (rows.step == "")][_SITE]
        self.sites: list[dict[str, str]] = sites.to_dict("records")
        fits = rows[rows.metric == "probe_gain_before"]
        self._fitted_at = set(zip(fits.method, fits.position, strict=True))
        self._shown = [key for key in _SITE if key in ("property", "method") or sites[key].nunique() > 1]
        self.common = ", ".join(
            f"{_HEADINGS.get(key, key)} {sites[key].iloc[0]}"
            for key in _SITE
            if key not in self._shown and sites[key].iloc[0]
        )

    def name(self, site: dict[str, str]) -> Line:
        return {_HEADINGS.get(key, key): site[key] for key in self._shown}

    def fitted(self, site: dict[str, str]) -> dict[str, str]:
        """Return the key of the rows that describe the eraser's fit."""
        position = site["position"] if (site["method"], site["position"]) in self._fitted_at else ""
        dataset = site["train_dataset"] or site["dataset"]
        return site | {"dataset": dataset, "train_dataset": "", "position": position, "condition": "amnesic"}

    def under_edits(self, site: dict[str, str], metric: str, digits: int = 1, group: str = "all") -> Line:
        conditions = {"no edit": {"condition": "vanilla", "method": ""}, "erased": {"condition": "amnesic"}}
        conditions |= {heading: {"condition": condition} for condition, heading in CONTROL_HEADINGS.items()}
        return {
            heading: self.numbers.get(metric, site | key | {"group": group}, digits)
            for heading, key in conditions.items()
        }

    def groups(self, rows: pd.DataFrame, metric: str) -> Iterator[tuple[dict[str, str], str, int]]:
        group_rows = rows[(rows.metric == metric) & (rows.condition == "amnesic") & (rows.group != "all")]
        for row in group_rows.to_dict("records"):
            yield {key: row[key] for key in _SITE}, row["group"], int(row["n"])


def summary(excerpt: Excerpt) -> Summary:
    """The amnesic probing paper's Tables 1, 2 and 4, with the matched control, the residual and the verdict."""
    erasures, lines = _Erasures(excerpt), []
    verdicts = {
        tuple(verdict[key] for key in _SITE): verdict["verdict"] for verdict in excerpt.verdicts.to_dict("records")
    }
    for site in erasures.sites:
        get, fit = erasures.numbers.get, erasures.fitted(site)
        lines.append(
            erasures.name(site)
            | {
                "directions": get("directions", fit, 0),
                "rank": get("rank", site | {"condition": "amnesic"}, 0),
                "classes": get("classes", fit | {"method": "", "layer": "", "condition": ""}, 0),
                "majority": get("accuracy", fit | {"method": "", "layer": "", "condition": "majority"}),
                "probe": get("accuracy", fit | {"method": "linear", "condition": "probe"}),
                **erasures.under_edits(site, erasures.behaviour.accuracy),
                "KL erased": get("kl", site | {"condition": "amnesic"}, 2),
                "KL random": get("kl", site | {"condition": "random"}, 2),
                "residual": get("residual", fit, 0, held_back=True),
                "verdict": verdicts.get(tuple(site.values()), ""),
            }
        )
    help = (
        f"Accuracy in per cent: of a probe, then of {erasures.behaviour.description} under each edit. "
        f"{_CONTROLS_HELP} KL is in nats. "
        "The residual is the per cent of a fresh probe's gain that survives erasure."
    )
    return Summary(erasures.common, help, lines)


def labels(excerpt: Excerpt) -> Summary:
    """Tabulate the accuracy for each label, as in the amnesic probing paper's Table 3."""
    erasures = _Erasures(excerpt)
    lines = [
        erasures.name(site)
        | {"label": group, "rows": f"{count:,}"}
        | erasures.under_edits(site, erasures.behaviour.accuracy, group=group)
        | {"drop": erasures.numbers.get("accuracy_drop", site | {"condition": "amnesic", "group": group})}
        for site, group, count in erasures.groups(excerpt.rows, erasures.behaviour.accuracy)
    ]
    help = f"{capital(erasures.behaviour.description)} accuracy in per cent, for each label. {_CONTROLS_HELP}"
    return Summary(erasures.common, help, lines)


def report_tables(excerpt: Excerpt) -> Iterator[Summary]:
    erasures, verdicts = _Erasures(excerpt), excerpt.verdicts
    get = erasures.numbers.get
    yield Summary(
        f"Verdicts: {erasures.common}",
        "Significance is corrected over all of this experiment's erasures (in a family, over each run's). An "
        "eraser that is inconclusive does not speak against one that is not.",
        [
            erasures.name(verdict) | {key: verdict[key] for key in ("verdict", "reason", "warning")}
            for verdict in verdicts[verdicts.method == ""].to_dict("records")
        ],
    )
    yield Summary(
        f"{capital(erasures.behaviour.description)} accuracy",
        f"In per cent. {_CONTROLS_HELP} Excess damage is the loss after erasure minus the loss under that random edit, "
        "in nats: above zero, the erasure hurts more than the control.",
        [
            erasures.name(site)
            | {"rank": get("rank", site | {"condition": "amnesic"}, 0)}
            | erasures.under_edits(site, erasures.behaviour.accuracy)
            | {
                f"excess damage: {CONTROL_HEADINGS[control]}": get("excess_damage", site | {"condition": control}, 2)
                for control in ("random", "random_matched")
            }
            for site in erasures.sites
        ],
    )
    yield Summary(
        "Is the damage specific to the property?",
        "The rise in loss, in nats, and the drop in accuracy, in points, after erasing the property and after erasing "
        "meaningless ones of the same shape. Where another property goes with it and the damage stands out, both are "
        "erased again within that property's strata.",
        [line for site in erasures.sites for line in _specificity(erasures, site)],
    )
    yield Summary(
        "Gaps in true-positive rate",
        "For each group and class, in points: the group's rate minus that of the other groups.",
        [
            erasures.name(site)
            | {"group and class": group}
            | erasures.under_edits(site, "tpr_gap", group=group)
            | {"change": get("tpr_gap_change", site | {"condition": "amnesic", "group": group})}
            for site, group, _ in erasures.groups(excerpt.rows, "tpr_gap")
        ],
    )
    yield erasure_table(excerpt)


def _specificity(erasures: _Erasures, site: dict[str, str]) -> Iterator[Line]:
    get = erasures.numbers.get
    for test, (erased, placebo) in _PLACEBO_TESTS.items():
        if get("damage", site, condition=placebo).text == "–":
            continue
        line = erasures.name(site) | {"test": test}
        for metric, heading, digits in (("damage", "loss", 3), ("accuracy_drop", "drop", 1)):
            line[f"{heading}: property"] = get(metric, site, digits, condition=erased)
            line[f"{heading}: mean placebo"] = get(metric, site, digits, condition=placebo)
            line[f"{heading}: worst placebo"] = get(f"largest_{metric}", site, digits, condition=placebo)
        yield line


def example_table(examples: pd.DataFrame) -> Summary:
    shown = [key for key in _SITE if key in ("property", "method") or examples[key].nunique() > 1]
    columns = {key: _HEADINGS.get(key, key) for key in shown} | {"sentence": "sentence"}
    columns |= {"vanilla": "no edit (right)", "amnesic": "erased", "random_matched": "matched random edit"}
    marked = (
        ""
        if not examples.sentence.str.contains("«").any()
        else " The word that is predicted, or has the piece, is in «»."
    )
    return Summary(
        "Answers that the erasure changes",
        "A seeded sample of the items that the model gets right, and wrong after erasure. They are chosen for that, so "
        f"they show the kind of damage and not how much there is.{marked}",
        examples[list(columns)].rename(columns=columns).to_dict("records"),
    )


def erasure_table(excerpt: Excerpt) -> Summary:
    erasures = _Erasures(excerpt)
    get = erasures.numbers.get
    return Summary(
        "Did the erasure work?",
        "A fresh linear probe on training sentences that the eraser never saw, in per cent. The residual is the share "
        "of that probe's gain over the class prior that survives; under 10 on the held-back sentences, the erasure is "
        "verified. Under 25 on the scored text, it holds there.",
        [
            erasures.name(site)
            | {
                "rank": get("rank", site | {"condition": "amnesic"}, 0),
                "majority": get("probe_accuracy_prior", fit, held_back=True),
            }
            | {
                f"{heading} {view}": get(f"probe_{metric}_{view}", fit, held_back=True)
                for metric, heading in (("accuracy", "accuracy"), ("r2", "R²"))
                for view in ("before", "after")
            }
            | {
                "residual, held back": get("residual", fit, held_back=True),
                "residual, scored": get("residual", site, condition="amnesic"),
            }
            for site, fit in zip(erasures.sites, map(erasures.fitted, erasures.sites), strict=True)
            if get("residual", fit, held_back=True).text != "–"
        ],
    )
