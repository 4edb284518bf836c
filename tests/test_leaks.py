"""Coin labels stay at chance, whatever copies, groups and given splits a corpus has.

The rows are a real network's. The probe looks up the nearest training row, so it profits from any leak.
"""

import csv
import json
import random
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
import yaml
from builders import value
from workspace import Workspace

from probeline.api import Results
from probeline.behaviours.held_out import held_out_loss
from probeline.corpus.checks import check_property
from probeline.corpus.concept import Concept
from probeline.corpus.division import divide, texts_of, without_seen, without_tuned
from probeline.corpus.items import read_items
from probeline.corpus.readers import conllu
from probeline.corpus.reading import Reading
from probeline.corpus.sentence import Sentence
from probeline.corpus.shares import SPLITS, WHOLE, share_of
from probeline.corpus.splits import annotation_of, read_files
from probeline.corpus.units import text_id, units_of
from probeline.erasers.by_layer import fit_erasers
from probeline.erasers.leace import LeaceEraser
from probeline.erasers.settings import FitSettings
from probeline.errors import ProbelineError
from probeline.jobs.compute import Compute
from probeline.jobs.job import Job
from probeline.jobs.machine import Machine
from probeline.kinds.probe.jobs import RowsMeasureJob
from probeline.kinds.probe.steps.direct import take_direct
from probeline.kinds.shared.cell import Cell
from probeline.kinds.shared.probe_rows import add_probes
from probeline.measures.amounts import online_code
from probeline.measures.direct_probe_settings import DirectProbe
from probeline.measures.trial import Trial
from probeline.models.extraction import Extraction
from probeline.models.row_settings import RowSettings
from probeline.models.scoring import Scorer
from probeline.probes.by_layer import fit_probes
from probeline.probes.sklearn_estimator_settings import Sklearn
from probeline.stats.intervals import Bootstrap
from probeline.store.dump import write_dump
from probeline.store.records import write_json
from probeline.store.rows import open_rows
from probeline.store.table import read_table
from probeline.study.load import load_study
from probeline.study.plan import Plan

WORDS = [
    "dog",
    "cat",
    "house",
    "river",
    "green",
    "stone",
    "runs",
    "eats",
    "table",
    "cloud",
    "paper",
    "music",
    "winter",
    "garden",
    "doctor",
    "window",
    "letter",
]
AUTHORS, VARIANTS, LAYERS = 300, 6, ["0", "1", "2", "3"]
_draws = random.Random(0)
_BASES = list(dict.fromkeys(" ".join(_draws.sample(WORDS, 6)) for _ in range(AUTHORS)))
TEXTS = [[f"{base} {word}" for word in WORDS[:VARIANTS]] for base in _BASES]
"""By author, whose texts are near-copies."""
QUOTED = 20  # authors whom the others quote, and who are in no layout themselves
STOCK = ["thanks", "best regards", "see you soon"]


class Nearest:
    def fit(self, x, y):
        self.x, self.y = x, y
        return self

    def predict(self, x):
        return self.y[(np.square(self.x).sum(axis=1) - 2 * x @ self.x.T).argmin(axis=1)]


@pytest.fixture(scope="module")
def vectors(model_of):
    """By text: (layers, width)."""
    texts = [*STOCK, *(text for own in TEXTS for text in own)]
    extraction = Extraction(model_of("bert"), list(map(Sentence.from_text, texts)), RowSettings("sentence", "mean"))
    (shard,) = extraction.shards(LAYERS)
    return dict(zip(texts, np.stack([shard[layer] for layer in LAYERS], axis=1), strict=True))


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "y", "author", "part"), *rows])
    return path


def read_splits(files, splits=SPLITS, **keys):
    """As the job `parse` does, from the files by their keys in a dataset's config."""
    annotations = {}
    for split in splits:
        source, share = share_of(split, files)
        share, options = WHOLE if keys.get("split_column") else share, {"marks": {}}
        reading = Reading("probeline.corpus.readers.delimited:read", options, split, share, 0, **keys)
        corpus = read_files([(files[source], "file")], reading).corpus
        annotations[split] = annotation_of(corpus, "file", keys.get("split_by")) | {"split": split, "text": "t"}
    return annotations


def rows_of(folder, annotations, vectors, **options):
    division = divide(annotations, **options)
    for split, annotation in annotations.items():
        x = np.stack([vectors[" ".join(words).lower()] for words in annotation["words"]])
        index = {"sentence": np.arange(len(x))} | dict.fromkeys(("word", "token", "target"), np.zeros(len(x), int))
        info = {"text": "t", "rows": "sentence", "lowercases": True, "counts": {"words_without_pieces": 0}}
        info["depth"] = len(LAYERS) - 1
        write_dump(folder / split, index, [dict(zip(LAYERS, x.transpose(1, 0, 2), strict=True))], "float32", info)
    return open_rows({split: folder / split for split in annotations}, division, Concept("y"))


def accuracy(rows):
    """The table's row for the layer that is best on dev."""
    cell = Cell({}, 0)
    add_probes(cell, {"nearest": fit_probes(Nearest, rows, LAYERS, 0, "cpu")}, {})
    table = pd.DataFrame(cell.rows).query("condition == 'probe' and group == 'all'").set_index("layer")
    return table[table.metric == "accuracy"].loc[table[table.metric == "dev_accuracy"].value.idxmax()]


def coins(count, copies=1, seed=0):
    draws = random.Random(seed)
    return [(own[0], draws.choice("ab"), "", "") for own in TEXTS[:count]] * copies


def random_layout(draws, folder):
    """The files and keys of a dataset, and whether a given split cuts a group."""
    grouped, coin = draws.random() < 0.5, partial(draws.choice, "ab")
    most_copies, stock = draws.choice([1, 1, 3, 8]), {text: coin() for text in STOCK[: draws.choice([0, 3])]}
    quotations = [(own[0], coin()) for own in TEXTS[:QUOTED]]
    origin = draws.choice(["path", "column", "files", "no test", "no dev", "dev is test"])
    keeps_authors, rows = draws.random() < (0.9 if grouped else 0.5), []
    for author in draws.sample(range(QUOTED, len(TEXTS)), draws.randint(40, 160)):
        label, part = coin(), partial(draws.choice, ["train"] * 3 + ["dev", "test"])
        home, texts = part(), TEXTS[author][: draws.randint(1, VARIANTS) if grouped else 1]
        labelled = [(text, label) for text in texts] + [pair for pair in stock.items() if draws.random() < 0.2]
        labelled += draws.sample(quotations, draws.random() < 0.3)
        for text, y in labelled:
            for _ in range(draws.randint(1, most_copies)):
                rows.append((draws.choice([str, str.title])(text), y, author, home if keeps_authors else part()))
    draws.shuffle(rows)
    keys, splits = {"split_by": "author"} if grouped else {}, SPLITS
    if origin in ("path", "column"):
        files = {"path": write_table(folder / "all.csv", rows)}
        keys |= {"split_column": "part"} if origin == "column" else {}
    else:
        files = {split: write_table(folder / f"{split}.csv", [r for r in rows if r[3] == split]) for split in SPLITS}
        files.pop({"no test": "test", "no dev": "dev"}.get(origin), None)
        files |= {"dev": files["test"]} if origin == "dev is test" else {}
    if ("test" not in files and "path" not in files) or draws.random() < 0.15:
        splits = SPLITS[:2]
    divided_here = origin == "path" or (origin == "no dev" and "test" not in splits)
    return files, splits, keys, grouped and not keeps_authors and not divided_here


@pytest.mark.slow
def test_intervals_cover_chance_on_random_layouts(vectors, tmp_path, layouts=200):
    outcomes, scores = Counter(), []
    for seed in range(layouts):
        (folder := tmp_path / str(seed)).mkdir()
        files, splits, keys, cut = random_layout(random.Random(seed), folder)
        try:
            row = accuracy(rows_of(folder, read_splits(files, splits, **keys), vectors))
        except ProbelineError as error:
            is_cut = "is in both" in str(error)
            assert is_cut == cut and (is_cut or "could be scored" in str(error) or "too few" in str(error))
            outcomes["cut group" if is_cut else "too few units"] += 1
        else:
            assert not cut
            outcomes["covered" if row.ci_low <= 50 <= row.ci_high else "missed"] += 1
            scores.append(row.value)
    print(dict(outcomes), f"mean accuracy {np.mean(scores):.1f}")
    assert 0.925 <= outcomes["covered"] / len(scores) <= 0.985
    assert np.mean(scores) == pytest.approx(50, abs=3 * np.std(scores) / len(scores) ** 0.5)
    assert outcomes["too few units"] <= 0.05 * layouts and outcomes["cut group"]


def test_texts_of_training_are_not_scored_unless_the_split_is_to_stay_whole(vectors, tmp_path):
    rows = coins(280)
    parts = {"train": rows[:150], "dev": rows[150:180], "test": rows[:100] + rows[180:]}
    splits = read_splits({split: write_table(tmp_path / f"{split}.csv", own) for split, own in parts.items()})
    honest, whole = (rows_of(tmp_path / str(seen), splits, vectors, score_seen=seen) for seen in (False, True))
    assert (len(honest["scored"]), len(whole["scored"])) == (100, 200)
    assert honest["scored"].overlap == {"sentences": 200, "seen": 100, "repeated": 0}
    assert accuracy(honest).ci_low < 50 < accuracy(whole).ci_low


def test_a_given_split_that_cuts_a_group_is_refused(tmp_path):
    rows = [(text, "a", f"author {n}", SPLITS[n % 3]) for n, own in enumerate(TEXTS[:30]) for text in own]
    path = write_table(tmp_path / "a.csv", [*rows, ("one more", "b", "author 3", "test")])
    with pytest.raises(ProbelineError, match="group 'author 3' is in both train and test"):
        divide(read_splits({"path": path}, split_column="part", split_by="author"))


def test_copies_in_many_groups_leave_too_little_to_score(tmp_path):
    draws = random.Random(0)
    rows = [(text, y, source, "") for text, y, *_ in coins(150) for source in draws.sample(range(100), 5)]
    splits = read_splits({"path": write_table(tmp_path / "a.csv", rows)}, split_by="author")
    assert len(splits["test"]["groups"]) == 10
    with pytest.raises(ProbelineError, match=r"only \d of \d+ test sentences could be scored, since a fit has seen"):
        divide(splits)


def test_a_stock_phrase_neither_joins_groups_nor_stops_a_study(tmp_path):
    rows = [(text, "a", n, "") for n, own in enumerate(TEXTS[:100]) for text in (*own, "Thanks")]
    division = divide(read_splits({"path": write_table(tmp_path / "a.csv", rows)}, split_by="author"))
    assert [len({*part["clusters"]}) for part in division.values()] == [80, 10, 10]
    assert division["scored"]["overlap"] == {"sentences": 70, "seen": 10, "repeated": 0}


def test_copies_differ_in_nothing_but_case_spacing_and_unicode_form():
    sentences = ["Caf\u00e9 do n't", "cafe\u0301 don't", "cafe don't", "CAF\u00c9 DON\u2019T\u200b"]
    assert units_of(sentences) == [0, 0, 1, 0] and units_of(sentences, list("xyyz")) == [0, 1, 1, 2]


def test_a_text_is_the_same_whatever_words_its_format_finds_in_it():
    forms = [("1", "Vengo"), ("2-3", "del"), ("2", "de"), ("3", "el"), ("4", "mar")]
    treebank = conllu.read("".join(f"{n}\t{form}" + "\t_" * 8 + "\n" for n, form in forms), "file")
    first, second = (
        annotation_of(own, "file", None) for own in (treebank, [(Sentence.from_text("Vengo del mar"), {})])
    )
    assert first["words"] != second["words"] and texts_of(first) == texts_of(second)


def test_training_rows_are_not_scored_for_a_model_that_was_fine_tuned_on_them(tmp_path):
    train = divide(read_splits({"path": write_table(tmp_path / "a.csv", coins(300))}, SPLITS[:2]))["train"]
    assert {*without_tuned(train, texts_of(train)[:50])["left_out"]} == {*range(50), *train["left_out"]}
    with pytest.raises(ProbelineError, match="fine-tuned on 240 of these 240"):
        without_tuned(train, texts_of(train))


def test_a_dev_without_a_label_of_training_gives_way_to_a_part_of_training(tmp_path):
    rows = coins(40)
    parts = {"train": rows[:30], "dev": [("hello there", "odd", "", "")], "test": rows[30:]}
    splits = read_splits({split: write_table(tmp_path / f"{split}.csv", own) for split, own in parts.items()})
    check_property(splits, "y", by_sentence=True)
    assert [divide(splits, property=name)["dev"]["split"] for name in (None, "y")] == ["dev", "train"]


def test_copies_do_not_narrow_an_interval(vectors, tmp_path):
    once, five_times = (
        accuracy(
            rows_of(tmp_path / str(n), read_splits({"path": write_table(tmp_path / "a.csv", coins(300, n))}), vectors)
        )
        for n in (1, 5)
    )
    assert five_times.n == 5 * once.n
    assert (five_times.ci_low, five_times.ci_high) == pytest.approx((once.ci_low, once.ci_high), abs=0.5)


@pytest.mark.parametrize("split_by", [None, "author"])
def test_no_fold_and_no_block_of_the_online_code_is_scored_on_copies(split_by, vectors, tmp_path):
    draws = random.Random(0)
    rows = [(text, y, draws.randrange(10**6), "") for text, y, *_ in coins(240, 5)]
    fresh = [(text, y, f"new {n}", "") for n, (text, y, *_) in enumerate(coins(300)[240:])]
    parts = {"train": rows, "dev": fresh[:20], "test": fresh[20:]}
    files = {split: write_table(tmp_path / f"{split}.csv", own) for split, own in parts.items()}
    rows = rows_of(tmp_path, read_splits(files, split_by=split_by), vectors)
    held_back = 0.7 if split_by else 0.3
    eraser = fit_erasers(lambda _: LeaceEraser(), rows, ["2"], FitSettings(held_back=held_back))
    hidden = eraser.under("rows/held_back")
    seen = rows["train"].where(~np.isin(rows["train"].clusters, hidden["cluster"]))
    assert split_by or not {*hidden["form"]} & {*seen.forms}
    assert len({*zip(hidden["form"], hidden["cluster"], strict=True)}) == len({*hidden["form"]})
    right = 100.0 * (eraser.arrays["layers/2/held_back/after/predicted"] == hidden["label"])
    assert Bootstrap(hidden["cluster"], 0).mean(right, 0, 100).low < 50

    method = Sklearn(estimator="KNeighborsClassifier", options={"n_neighbors": 1})
    trial = Trial(rows, method, fit_probes(Nearest, rows, ["2"], 0, "cpu"))
    trial.fit = lambda train, dev: _Memory(*train)
    compression, _ = (
        one.value.mean() for one in online_code(trial, "2", [1, 5, 25, 50, 100]) if one.metric == "compression"
    )
    assert compression == pytest.approx(1)


class _Memory:
    """Sure of the rows that it has seen, and of nothing else."""

    def __init__(self, x, y):
        self.known = {row.tobytes(): label for row, label in zip(x, y, strict=True)}

    def predict_proba(self, x):
        return np.array(
            [np.eye(2)[self.known[row.tobytes()]] if row.tobytes() in self.known else [0.5, 0.5] for row in x]
        )


@pytest.mark.parametrize("sources", [("train", "dev"), ("train", "dev", "test")])
def test_no_choice_is_made_on_reported_rows(sources, tmp_path):
    """Without a test file, and with one file as dev and test."""
    rows = coins(300)
    train, dev = write_table(tmp_path / "a.csv", rows[:200]), write_table(tmp_path / "b.csv", rows[200:])
    division = divide(read_splits({"train": train, "dev": dev, "test": dev}, sources))
    train, dev, scored = ({*np.delete(texts_of(part), part["left_out"])} for part in division.values())
    assert (len(train), len(dev), len(scored), len(train | dev | scored)) == (180, 20, 100, 300)


@pytest.mark.parametrize(
    "column,marks,sizes",
    [
        ("is_test", ("False", "True"), (135, 15, 50)),
        ("isTrain", ("1", "0"), (135, 15, 50)),
        ("test", ("no", "yes"), (135, 15, 50)),
    ],
)
def test_a_true_or_false_column_gives_the_splits(column, marks, sizes, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        f"text,y,{column}\n"
        + "".join(f"{text},{y},{marks[n % 4 == 0]}\n" for n, (text, y, *_) in enumerate(coins(200)))
    )
    assert tuple(len(part["words"]) for part in read_splits({"path": path}, split_column=column).values()) == sizes
    for name in ("flag", "not_test"):
        (other := tmp_path / "b.csv").write_text(path.read_text().replace(column, name, 1))
        with pytest.raises(ProbelineError, match="Call it is_test or is_train"):
            read_splits({"path": other}, split_column=name)


def test_copies_of_a_diagnostics_item_are_one_unit(tmp_path):
    (path := tmp_path / "a.csv").write_text("sentence_good,sentence_bad\na b,a c\nd e,d f\nA b,A c\n")
    items = read_items([(path, "a.csv")], "probeline.corpus.readers.pairs:read_items", {"marks": {}})
    assert [item["unit"] for item in items] == [0, 1, 0]


def test_the_held_out_loss_leaves_out_texts_of_training(model_of):
    sentences = [Sentence.from_text(own[0]) for own in TEXTS[:30]]
    annotation = {"words": [one.words for one in sentences], "clusters": list(range(30)), "split": "dev"}
    left_out = without_seen(annotation, np.array([text_id(one.text) for one in sentences[:12]]))["left_out"]
    scored = held_out_loss(Scorer(model_of("gpt2")), sentences, 10**6, 0, left_out)["sentence"]
    assert {*scored} == {*range(12, 30)}


def test_what_a_models_training_saw_is_left_out_for_all_models_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("tuning", "pretraining", "probed"):
        (tmp_path / f"{name}.conllu").write_text(f"1\t{name}\t_\tX\t_\t_\t0\troot\t_\t_\n")
    on = {"datasets": "probed", "properties": "upos", "layers": [1]}
    config = {
        "models": {
            "plain": {"path": "owner/model"},
            "tuned": {"path": "owner/model", "train": {"dataset": "tuning", "steps": 1, "property": "upos"}},
            "trained": {"path": "owner/model", "train": {"dataset": "pretraining", "steps": 1}},
        },
        "datasets": {name: {"path": f"{name}.conllu"} for name in ("tuning", "pretraining", "probed")},
        "experiments": {
            "where": {"kind": "probe", "models": ["plain", "trained"], "skylines": {"upos": "tuned"}, **on},
            "used": {"kind": "amnesic", "models": ["plain", "trained"], "erasers": "leace", **on},
            "again": {"kind": "reliability", "experiments": "used", "yardstick": "probed"},
        },
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    plan = Plan(load_study({}, [tmp_path / "study.yaml"]), Machine())

    def seen(files):
        jobs = [job for job in plan.jobs(Job) if {*job.outputs} & {*files}]
        return {tuple(file.name.split("-")[0] for file in job.seen) for job in jobs}

    def fits(experiment, role):
        return [file for cell in plan.planned["table", experiment].job.results for file in cell[role].values()]

    assert seen(fits("where", "probes") + fits("where", "skyline")) == {("tuning",)}
    assert seen(fits("used", "erasers")) == {()}
    assert seen(fits("used", "behaviours")) == {("probed", "pretraining")}
    assert seen(plan.planned["table", "again"].job.results.values()) == {("pretraining",)}

    config["datasets"]["tuning"]["max_tokens"] = 100
    for measure in ("mdl", "direct_probe"):
        experiment = {"kind": "probe", "models": ["tuned", "trained"], "measures": measure, "random_model": False}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(config | {"experiments": {"e": experiment | on}}))
        capped = Plan(load_study({}, [tmp_path / "study.yaml"]), Machine())
        assert {key for key in capped.planned if "train" in key} == {key for key in plan.planned if "train" in key}
        guarded = [job for job in capped.jobs(Job) if "tuned_on" in job.fields_of("input")]
        assert [[file.name.split("-")[0] for file in job.tuned_on] for job in guarded] == [["tuning"]] * 3  # one checks


def test_direct_probe_describes_no_text_that_its_model_was_fine_tuned_on(vectors, tmp_path):
    rows = coins(100)
    parts = {"train": rows[:60], "dev": rows[60:80], "test": rows[80:]}
    splits = read_splits({split: write_table(tmp_path / f"{split}.csv", own) for split, own in parts.items()})
    tuning = read_splits({"train": write_table(tmp_path / "tuning.csv", rows[:25]), "dev": None}, ["train"])
    rows_of(tmp_path, splits, vectors)
    for name, annotation in (splits | {"tuning": tuning["train"]}).items():
        write_json(tmp_path / f"{name}.json", "labels", annotation)
    job = RowsMeasureJob.model_construct(
        dumps={split: tmp_path / split for split in splits},
        labels={split: tmp_path / f"{split}.json" for split in splits},
        tuned_on=[tmp_path / "tuning.json"],
        concept=Concept("y"),
        measure=DirectProbe(shuffled_labels=False),
        compute=Compute(device="cpu"),
        **{"seen": [], "score_seen": False, "layers": [1], "further_properties": [], "random_model": False},
        **{"train_share": 1, "seed": 0, "study_seed": 0},
    )
    rows = map(json.loads, take_direct(job).arrays["rows"])
    assert [row["n"] for row in rows if row["metric"] == "separable_pairs"] == [60 - 25]


@pytest.mark.slow
def test_a_study_scores_no_text_that_its_fits_saw_in_any_dataset(folder_of, tmp_path):
    """`second` is scored on texts from the training of `first`, whose file is sorted by label and capped."""
    rows = [(f"{own[0]} {word}", word, "", "") for word in ("pizza", "judge") for own in TEXTS[:150]]
    unseen = [(f"{own[0]} {word}", word, "", "") for own in TEXTS[150:200] for word in ("pizza", "judge")]
    for name, own in {"a": rows, "b": unseen[:40], "c": unseen[35:] + rows[::10]}.items():
        write_table(tmp_path / f"{name}.csv", own)
    first = {"train": "a.csv", "dev": "b.csv", "max_tokens": {"train": 1000}}
    on = {"models": "m", "properties": "y", "layers": [0], "rows": "sentence", "pool": "last"}
    config = {
        "models": {"m": {"path": str(folder_of("bert"))}},
        "datasets": {
            "first": first | {"max_tokens": {}},
            "second": {"train": "b.csv", "test": "c.csv"},
            "capped": first,
        },
        "experiments": {
            "where": {"kind": "probe", "datasets": ["first", "second", "capped"], "measures": "transfer", **on},
            "used": {
                "kind": "amnesic",
                "datasets": "first",
                "apply_to": "second",
                "erasers": "leace",
                "draws": 2,
                **on,
            },
        },
        "compute": {"threads": 1},
    }
    config["experiments"]["where"]["random_model"] = False
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(config))))
    (space := Workspace(tmp_path)).run()
    table, about = read_table(space.table("where"))
    scores = table.query("metric == 'accuracy' and condition == 'probe' and group == 'all'")
    assert value(scores, dataset="capped", train_dataset="") == 100 > scores.ci_low.max()
    assert scores.query("dataset == 'second'").set_index("train_dataset").n[["", "second", "first"]].tolist() == [
        90,
        90,
        60,
    ]
    assert any("30 of 90 test sentences of second are not scored" in note for note in about["notes"])
    assert any("first: results are on dev, so penalties and layers were chosen on" in note for note in about["notes"])
    assert any("first is not scored" in note for note in about["notes"])
    assert (
        "Sentences whose text a fit had seen were not scored." in (tmp_path / "results/study/report.html").read_text()
    )
    assert len(Results(tmp_path / "results/study").rows("where", "test", 0, dataset="second")[1]) == 90
    train, dev = (Results(tmp_path / "results/study").rows("where", s, 0, dataset="first")[1] for s in SPLITS[:2])
    assert (len(train), len(dev)) == (270, 40)
    table, about = read_table(space.table("used"))
    assert about["cells"][0]["counts"]["scored"]["items"] == 65 * 8
    assert any("second: 30 of 95 test sentences are not scored" in note for note in about["notes"])
