"""What the report says of a probe experiment."""

from collections.abc import Iterator

import pandas as pd

from probeline.corpus.shares import FOLDED
from probeline.exhibits.answers import Answered
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.names import shown
from probeline.exhibits.prose import Cite, Text, described, further_settings, joined, listed
from probeline.exhibits.summary import HEADINGS, Line, Summary, number, shared_by
from probeline.kinds.probe.config import ProbeExperiment
from probeline.kinds.shared.encoded import encoded_answers
from probeline.kinds.shared.probe_summaries import probe_tables
from probeline.kinds.shared.probed import MAIN, at_best, choice_of_layer, transfer_help
from probeline.kinds.shared.prose import (
    caps_in_words,
    cells_by_subject,
    checkpoints_in_words,
    count_of,
    has_own_splits,
    names_of,
    places_in_words,
    repeats_in_words,
    rows_in_words,
    sizes_in_words,
    what_is_shown,
)
from probeline.store.contents import TableProvenance
from probeline.store.table import first_fits

_BASELINES = {
    "majority": "the majority baseline",
    "word_identity": "a baseline that memorises the labels of the training words or texts",
    "next_word": "the chain of adjacent words",
    "random_model": "the same probe on the same architecture with random weights",
    "skyline": "a linear probe on the last layer of a model that was fine-tuned on the property",
}
_CAUTION = "A probe shows that a property can be read from a layer. It does not show that the model uses it."


def chapter(excerpt: Excerpt) -> Chapter:
    experiment = ProbeExperiment.of(excerpt.provenance)
    statements, tables = [_CAUTION, *what_is_shown(excerpt, experiment)], list(probe_tables(excerpt, experiment))
    return Chapter(
        "Is it encoded?", statements, tables[:1], tables[1:], list(_transfer_matrix(first_fits(excerpt.rows)))
    )


def _transfer_matrix(table: pd.DataFrame) -> Iterator[Summary]:
    rows = table[(table.measure == "transfer") & table.metric.isin(MAIN)]
    if (best := at_best(rows[rows.condition == "probe"], table)).empty:
        return
    keys = ["property", "model", "view", "method", "train_dataset"]
    about, fits, lines = shared_by(best, keys[:-1]), dict(iter(rows.groupby(keys, sort=False))), list[Line]()
    for _, fit in best.drop_duplicates(keys).iterrows():
        for condition in (name for name in ("probe", "random_model", "majority") if (rows.condition == name).any()):
            where = {"condition": condition, "layer": "" if condition == "majority" else fit.layer}
            scores = {
                f"on {shown('dataset', name)}": number(fits[tuple(fit[keys])], 1, dataset=name, **where)
                for name in best.dataset.unique()
            }
            line: Line = {HEADINGS.get(key, key): fit[key] for key in keys if key not in about}
            lines.append(line | {"layer": fit.layer, "condition": condition} | scores)
    yield Summary("transfer_matrix", "Transfer between datasets", transfer_help(best), lines, about)


def answers(excerpt: Excerpt) -> Iterator[Answered]:
    yield encoded_answers(excerpt, ProbeExperiment.of(excerpt.provenance).rows)


def caps(excerpt: Excerpt) -> Iterator[str]:
    """How many rows the chosen results rest on."""
    yield from (f"{subject} has {counts}" for subject, counts in _sizes(excerpt.with_chosen_cells(excerpt.provenance)))
    yield from caps_in_words(excerpt.provenance, excerpt.rows)


def _sizes(provenance: TableProvenance) -> Iterator[tuple[str, str]]:
    """Each property and dataset, with the numbers of its rows."""
    for subject, cells in cells_by_subject(provenance):
        split, other = cells[0]["split"], cells[0].get("train_dataset") and shown("dataset", cells[0]["dataset"])
        key, unit = ("trees", "sentences") if count_of(cells, split, "test", key="trees") else ("labelled_rows", "rows")
        if not (scored := count_of(cells, "test" if other else split, key=key)) or not cells[0]["property"]:
            continue
        fitted, tuned = (count_of(cells, *parts, key=key) for parts in (["train"], ["tuning", "dev"]))
        steps = [f"{fitted} training {unit}", f"{tuned} {unit} for tuning"] * bool(fitted and tuned)
        where = "" if split == FOLDED else f" of {other}" if other else f" of the {split} split"
        yield subject, joined([*steps, f"{scored} scored {unit}{where}"])


def methods(excerpt: Excerpt) -> Text:
    rows, provenance, experiment = excerpt.rows, excerpt.provenance, ProbeExperiment.of(excerpt.provenance)
    fits = rows[(rows.condition == "probe") & (rows.property != "") & (rows.measure == "")]
    text: Text = [f"We probed for {names_of('property', fits.property)}", Cite("belinkov2022")]
    text += [f" at {places_in_words(fits)}{checkpoints_in_words(provenance)}, with "]
    text += [*listed(described(experiment.probes, {*rows.method})), f". {rows_in_words(provenance, experiment)}"]
    if folds := experiment.folds:
        text.append(
            f"We cross-validated in {folds} folds, which keep a text with its copies, or a group, whole: each fold was "
            f"scored by a probe that was tuned on the next fold and fitted on the rest. Since the folds "
            "train each other's probes, their errors are correlated"
        )
        text += [Cite("bates2024"), ", and we widened the intervals according to how often two probes disagree. "]
        if parted := [name for name in experiment.datasets if has_own_splits(provenance["datasets"][name])]:
            text.append(f"The folds of {names_of('dataset', parted)} were dealt from the training split alone. ")
    text.append(sizes_in_words(_sizes(provenance)))
    if (share := experiment.train_share) < 1:
        text.append(f"The training rows are those of a random {share:.0%} of the training sentences. ")
    if fits.groupby(["model", "method"]).layer.nunique().max() > 1 and rows.metric.str.startswith("dev_").any():
        at_once = ", and its interval holds for all layers at once (Bonferroni)" * bool(folds)
        text.append(f"Where one layer is reported, it is the one that is {choice_of_layer(rows)}{at_once}. ")
    baselines: list[Text] = [[title] for name, title in _BASELINES.items() if (rows.condition == name).any()]
    baselines += [["a control task", Cite("hewitt2019control")]] * bool((rows.condition == "control_task").any())
    text += ["Beside the probes we report ", *listed(baselines), ". "] if baselines else []
    if measures := described(experiment.measures or [], {*rows.measure}):
        text += ["We also measured ", *listed(measures), ". "]
    return [*text, repeats_in_words(experiment), further_settings(experiment, "skylines")]
