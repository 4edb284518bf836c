"""One row of a train by test matrix: fit on this dataset, and score on each."""

from collections.abc import Iterator

import numpy as np

from probeline.corpus.division import too_few
from probeline.measures.trial import Result, Trial
from probeline.probes import fitting
from probeline.probes.baselines import majority
from probeline.probes.by_layer import targets
from probeline.probes.labelled import is_continuous
from probeline.probes.scores import main_metric, main_score
from probeline.stats.intervals import Estimate
from probeline.store.rows import Rows


def transfer(trial: Trial, layer: str, name: str) -> Iterator[Result]:
    """`name` is this dataset's. Training and dev rows are cut to the fewest that any dataset has."""
    cut = {}
    for split in ("train", "dev"):
        rows, fewest = trial.rows[split], min(len(other[split]) for other in trial.others.values())
        cut[split] = rows.where(np.isin(np.arange(len(rows)), trial.shuffled(rows)[:fewest]))
    y, classes = targets(cut), np.unique(cut["train"].labels)
    probe = trial.fit((cut["train"].read(layer), y["train"]), (cut["dev"].read(layer), y["dev"]))
    yield Result("training_rows", Estimate(len(cut["train"])), {"train_dataset": name})
    for other, splits in trial.others.items():
        if (scored := _unseen(trial, splits["scored"], other)) is None:
            continue
        key = {"dataset": other, "train_dataset": name, "split": scored.split}
        constant = np.full(len(scored), majority(y["train"]))
        for condition, said in (
            ({}, fitting.predict(probe, scored.read(layer))),
            ({"condition": "majority"}, constant),
        ):
            labels = said if is_continuous(scored.labels) else classes[said]
            yield Result(main_metric(scored.labels), main_score(labels, scored.labels), condition | key, labels, scored)


def _unseen(trial: Trial, scored: Rows, dataset: str) -> Rows | None:
    """Another dataset's scored rows, without the texts that this probe was trained or tuned on. None if too few."""
    kept = scored.unseen_by(trial.rows["train"], trial.rows["dev"])
    if kept.all():
        return scored
    sentences = scored.dump.sentence[scored.anchors]
    seen = f"{len({*sentences[~kept]}):,} of {len({*sentences}):,} {scored.split} sentences of {dataset}"
    if (scored.overlap or {}).get("scored"):
        trial.notes.append(f"{seen} are scored (`score_seen_texts`) although this probe has seen their text.")
        return scored
    if too_few(scored.clusters, kept):
        trial.notes.append(f"{dataset} is not scored, since this probe has seen the text of {seen}.")
        return None
    trial.notes.append(f"{seen} are not scored, since this probe has seen their text.")
    return trial.once(f"unseen rows of {dataset}", lambda: scored.where(kept))
