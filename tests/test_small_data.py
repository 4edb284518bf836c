"""Split shares, cross-validation, and a dataset that is only scored."""

import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
import test_leaks
from folds import population_of, trial
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from test_leaks import STOCK, TEXTS, Nearest, rows_of, write_table

from probeline.corpus.config import Dataset
from probeline.corpus.reading import Reading
from probeline.corpus.shares import SPLITS, WHOLE
from probeline.corpus.splits import annotation_of, read_files
from probeline.errors import ProbelineError
from probeline.jobs.fit_jobs import ProbeJob
from probeline.jobs.machine import Machine
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.probe_rows import add_probes
from probeline.probes.by_layer import fit_probes
from probeline.probes.cross_validation import cross_validate
from probeline.study.load import load_study
from probeline.study.plan import Plan

vectors = test_leaks.vectors
READER = "probeline.corpus.readers.delimited:read"


def by_author(folder, authors=60, stock=False):
    """Each author has one coin as the label of all their texts, which are near-copies."""
    draws, rows = random.Random(0), []
    for author, texts in enumerate(TEXTS[:authors]):
        label = draws.choice("ab")
        rows += [(text, label, author, "") for text in texts] + [(STOCK[0], "a", author, "")] * stock
    return write_table(folder / "d.csv", rows)


def folded(file, vectors, make_probe=Nearest, folds=5, split_by="author", layers=("1",)):
    reading = Reading(READER, {"marks": {}}, "train", WHOLE, 0, split_by=split_by)
    annotation = annotation_of(read_files([(file, "d")], reading).corpus, "d", split_by) | {
        "split": "train",
        "text": "t",
    }
    rows = rows_of(file.parent, {"train": annotation}, vectors)
    return rows, cross_validate(
        partial(fit_probes, make_probe, layers=list(layers), seed=0, device="cpu"), rows, folds, 0
    )


def score(record):
    add_probes(cell := Cell({}, 0), {"p": record}, {})
    return pd.DataFrame(cell.rows).query("condition == 'probe' and metric == 'accuracy' and group == 'all'").iloc[0]


def test_shares_deal_every_row_to_one_split(tmp_path):
    dataset = Dataset(path=str(file := by_author(tmp_path, 50)), shares={"dev": 0.2, "test": 0.3})
    readings = (
        Reading(READER, {"marks": {}}, split, dataset.source_of(split)[1], 0, split_by="author") for split in SPLITS
    )
    numbers = [read_files([(file, "d")], reading).numbers for reading in readings]
    assert list(map(len, numbers)) == [150, 60, 90] and sorted(np.concatenate(numbers)) == list(range(300))
    assert Dataset(train=str(file), shares={"dev": 0.25}).source_of("train") == ("train", (0, 0.75))


@pytest.mark.parametrize(
    ("dataset", "experiment", "message"),
    [
        (
            {"shares": {"train": 0.5, "test": 0.3}},
            {},
            "datasets.d.shares: {dev: 0.1, test: 0.3} leaves 0.6 for training",
        ),
        ({"shares": {"dev": 0.5, "test": 0.5}}, {}, "leaves 0 for training"),
        ({"shares": {"test": 20}}, {}, "datasets.d.shares.test: the value should be less than 1"),
        ({"shares": {"test": 0.2}, "split_column": "part"}, {}, "no split of this dataset is dealt"),
        ({}, {"folds": 2}, "experiments.e.folds: the value should be greater than or equal to 3"),
        ({}, {"folds": 5, "measures": "mdl"}, "experiments.e.measures: `mdl` is not cross-validated"),
        ({}, {"folds": 5, "split": "dev"}, "experiments.e.split: with `folds`"),
        ({}, {"apply_to": "d"}, "only scored, so it cannot be among `datasets`"),
        ({}, {"apply_to": "tagged"}, "experiments.e.apply_to: unknown property 'y'"),
    ],
)
def test_a_config_that_cannot_be_meant_is_refused(tmp_path, dataset, experiment, message):
    config = {
        "models": {"m": {"path": "owner/model"}},
        "datasets": {"d": {"path": str(by_author(tmp_path))} | dataset, "tagged": {"source": "sample"}},
        "experiments": {"e": {"kind": "probe", "models": "m", "datasets": "d", "properties": "y"} | experiment},
    }
    with pytest.raises(ProbelineError) as error:
        load_study(config, [])
    assert message in str(error.value)


def test_each_fold_is_predicted_as_scikit_learn_would_without_its_tuning_fold(tmp_path, vectors):
    rows, record = folded(by_author(tmp_path), vectors, RidgeClassifier)
    x, y, fold = rows["train"].read("1"), rows["train"].labels, record.arrays["rows/fold"]
    assert (
        np.bincount(fold).tolist() == [72] * 5 and pd.Series(fold).groupby(rows["train"].clusters).nunique().max() == 1
    )
    splits = [(train[fold[train] != (fold[test[0]] + 1) % 5], test) for train, test in PredefinedSplit(fold).split()]
    predicted = record.arrays["classes"][record.arrays["layers/1/probe/predicted"]]
    assert predicted.tolist() == cross_val_predict(RidgeClassifier(), x, y, cv=splits).tolist()


def test_folds_keep_an_author_together_and_score_no_text_that_authors_share(tmp_path, vectors):
    rows, record = folded(by_author(tmp_path, stock=True), vectors)
    assert (len(rows["train"]), score(record).n) == (420, 360) and score(record).ci_low < 50
    (tmp_path / "loose").mkdir()
    assert score(folded(by_author(tmp_path / "loose"), vectors, split_by=None)[1]).value > 85  # so a leak would show


def test_a_class_that_only_one_fold_has_counts_as_an_error_and_shifts_no_other(tmp_path, vectors):
    lines = [
        (text, "b" if place else "c", author, "")
        for author, own in enumerate(TEXTS[:30])
        for place, text in enumerate(own[:2])
    ]
    rows, record = folded(
        write_table(tmp_path / "d.csv", [*lines, (TEXTS[30][0], "a", 30, "")]), vectors, RidgeClassifier
    )
    predicted, labels = record.arrays["classes"][record.arrays["layers/1/probe/predicted"]], rows["scored"].labels
    assert predicted[labels == "a"] != "a" and (predicted == labels).mean() > 0.8


def test_more_folds_than_groups_are_refused(tmp_path, vectors):
    with pytest.raises(ProbelineError, match=r"10 folds need as many .* there are 8"):
        folded(by_author(tmp_path, 8), vectors, folds=10)


class LeastSquares:
    def fit(self, x, y):
        self.centre = x.mean(0)
        self.mean, x = y.mean(), x - self.centre
        self.weights_ = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ (y - self.mean))
        return self

    def predict(self, x):
        return 1 * ((x - self.centre) @ self.weights_ + self.mean > 0.5)


@pytest.mark.slow
def test_cross_validated_intervals_cover_the_truth_with_groups(model_of, monkeypatch):
    monkeypatch.setattr("probeline.stats.intervals.RESAMPLES", 2)  # accuracy's own interval resamples nothing
    population = population_of(model_of("bert"))
    trials = [
        trial(population, LeastSquares, strength, 5, False, 3 * seed + place)
        for place, strength in enumerate((0, 0.7, 3))
        for seed in range(100)
    ]
    covered, unwidened, *_ = np.mean(trials, axis=0)
    assert 0.93 <= covered <= 0.98 and unwidened < covered - 0.02


def test_folds_do_not_score_the_texts_that_a_model_was_fine_tuned_on(tmp_path, monkeypatch, folder_of):
    monkeypatch.chdir(tmp_path)
    model = {"path": str(folder_of("bert")), "train": {"dataset": "d", "steps": 1, "property": "upos"}}
    experiment = {"kind": "probe", "models": "m", "datasets": "d", "properties": "upos", "folds": 3}
    config = {"models": {"m": model}, "datasets": {"d": {"source": "sample"}}, "experiments": {"e": experiment}}
    fits = Plan(load_study(config, []), Machine()).jobs(ProbeJob)
    assert [job.seen for job in fits] == [[fits[0].labels["train"]]] * 2
