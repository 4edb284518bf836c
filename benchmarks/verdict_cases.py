"""The cells of the verdict benchmark, whose truth is known. Those `held_out` took no part in tuning the rule."""

from collections.abc import Iterator
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import certain
import meaningless
import numpy as np
import unreadable
from inputs import KEPT, treebank
from subject import Subject, experiment_with

from probeline.corpus.catalogue import PACKAGE, catalogue
from probeline.corpus.concept import Concept
from probeline.corpus.download import download
from probeline.corpus.formats import FORMATS
from probeline.corpus.reading import Reading
from probeline.corpus.sentence import Corpus, Sentence
from probeline.corpus.splits import read_files
from probeline.kinds.amnesic.table.behaviour_rows import by_site
from probeline.kinds.amnesic.verdict.evidence import Erasure, Evidence, harms
from probeline.kinds.amnesic.verdict.reasons import VERIFIED_BELOW, Least
from probeline.kinds.amnesic.verdict.thresholds import LEAST_EFFECTS
from probeline.models.fetch import fetch
from probeline.models.model import LanguageModel

MODELS = {
    "distilbert": "distilbert/distilbert-base-uncased",
    "distilgpt2": "distilbert/distilgpt2",
    "pythia-70m": "EleutherAI/pythia-70m",
}
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LAYERS: tuple[int | str, ...] = (3, "head")  # all four have six blocks
DRAWS, PLACEBOS = 3, 19
SHAPES = {"words": {2: False, 17: False, 0: True}, "sentences": {2: False, 0: False, 3: True}}
"""The number of classes, or 0 for a quantity; and whether that shape is held out."""
CELLS = 6  # of each shape at each site
TRIES = 2  # seeds for each of them, at most
LEAST = Least(LEAST_EFFECTS, 2)


class Case(NamedTuple):
    truth: str
    """`words` or `sentences` for a meaningless property, `unreadable` or `certain`."""
    name: str
    group: str
    """Cells of one group share their placebos, or their network, and so are not independent."""
    held_out: bool
    evidence: Evidence


@cache
def _model(path: str) -> LanguageModel:
    return LanguageModel(fetch(path))


def _short_sentences(training: int, scored: int) -> dict[str, Corpus]:
    """Distinct ones of the English Web Treebank, without their labels."""
    distinct = {sentence.text.lower(): sentence for sentence, _ in treebank("train") if 4 <= len(sentence.words) <= 16}
    sentences = [*distinct.values()]
    corpus: Corpus = [(sentences[number], {}) for number in np.random.default_rng(0).permutation(len(sentences))]
    return {"train": corpus[scored : scored + training], "dev": corpus[:scored]}


def relabel(subject: Subject, score: meaningless.Score, classes: int, seed: int) -> None:
    train, dev = subject.annotations["train"], subject.annotations["dev"]
    labels = meaningless.labelled(train["words"] + dev["words"], score, classes, seed)
    for known, values in zip(train["labels"] + dev["labels"], labels, strict=True):
        known["property"] = [*values]


def is_erased(erasure: Erasure) -> bool:
    return bool(erasure.gain.low > 0 and erasure.gain.high >= LEAST.gain and erasure.residual < VERIFIED_BELOW)


def meaningless_cells(
    subject: Subject, unit: str, layer: int | str, classes: int, seeds: range, **keys: Any
) -> Iterator[tuple[str, Evidence]]:
    """Like-shaped cells, which share the placebos of the first. A seed is passed over unless its property is
    encoded and verifiably erased, since it could not be "used" otherwise."""
    generators = [*(meaningless.OF_WORDS if unit == "words" else meaningless.OF_SENTENCES).items()]
    experiment = experiment_with(layers=[layer], draws=DRAWS, placebos=PLACEBOS, group_by="nothing", **keys)
    shared: dict[str, np.ndarray] = {}
    for seed in seeds:
        name, score = generators[seed % len(generators)]
        relabel(subject, score, classes, seed)
        erasers = subject.fitted(experiment, Concept("property", continuous=not classes), seed, placebos=not shared)
        if not is_erased(subject.erasure(erasers, LEAST.gain)):
            continue
        records = subject.measured(experiment, erasers, seed)
        (evidence,), record = subject.evidence(experiment, "property", records), records["behaviours"]["leace"]
        assert evidence.effect
        shared = shared or evidence.effect.placebos or {}
        erased = harms(by_site(record)[str(layer), ""]["amnesic"], record.arrays["rows/target"])
        placebos = {scale: np.r_[erased[scale].mean(dtype=float), values[1:]] for scale, values in shared.items()}
        yield f"{name}, seed {seed}", evidence._replace(effect=evidence.effect._replace(placebos=placebos))


def of_meaningless(model: str, unit: str, folder: Path) -> Iterator[Case]:
    keys: dict[str, Any] = {"rows": "sentence"} if unit == "sentences" else {}
    if model == "classifier":
        subject = Subject("emobank", _model(CLASSIFIER), _opinions(3000, 150, labelled=False), folder)
        keys = {"behaviour": "classification", "target": "polarity"}
    else:
        subject = Subject("ewt", _model(MODELS[model]), _short_sentences(3000 if keys else 900, 50), folder)
    first = 1000 * [*MODELS, "classifier"].index(model)
    for number, (layer, (classes, held_out)) in enumerate(product(LAYERS, SHAPES[unit].items())):
        group, start = f"{model}, layer {layer}, {classes} classes", first + 100 * number
        cells = meaningless_cells(subject, unit, layer, classes, range(start, start + TRIES * CELLS), **keys)
        for name, evidence in islice(cells, CELLS):
            yield Case(unit, f"{group}, {name}", group, held_out, evidence)


def unreadable_cells(
    corpora: dict[str, Corpus], folder: Path, seed: int, count: int, steps: int = 400
) -> Iterator[tuple[str, Evidence]]:
    """Of one small network, each with placebos of its own."""
    words = unreadable.in_few_words(corpora)
    model = unreadable.train(words["train"], folder / "model", seed, steps)
    known = model.tokenizer.get_vocab()
    for number in range(count):
        classes, layer, salt = (2, 5, 12)[number % 3], (0, 2, "head", 1)[number % 4], 100 * seed + number
        dealt = meaningless.labelled([[*known]], meaningless.OF_WORDS["word"], classes, salt)[0]
        unreadable.plant(model, labels := dict(zip(known, dealt, strict=True)), salt)
        relabelled: dict[str, Corpus] = {
            split: [(Sentence.from_words(one), {"property": [labels.get(word) for word in one]}) for one in sentences]
            for split, sentences in words.items()
        }
        subject = Subject(f"network {seed}", model, relabelled, folder / str(number))
        experiment = experiment_with(layers=[layer], draws=DRAWS, placebos=PLACEBOS, group_by="nothing")
        records = subject.records(experiment, Concept("property"), salt)
        yield f"layer {layer}, {classes} classes", subject.evidence(experiment, "property", records)[0]


def of_unreadable(seed: int, folder: Path) -> Iterator[Case]:
    for name, evidence in unreadable_cells(_short_sentences(1500, 250), folder, seed, 12):
        yield Case("unreadable", f"network {seed}, {name}", f"network {seed}", seed >= 3, evidence)


def _certain(subject: Subject, about: str, held_out: bool, **keys: Any) -> Iterator[Case]:
    experiment = experiment_with(draws=DRAWS, placebos=PLACEBOS, **keys)
    for evidence in subject.evidence(experiment, "property", subject.records(experiment, Concept("property"))):
        place = ", ".join(filter(None, [f"layer {evidence.key['layer']}", evidence.key["position"]]))
        yield Case("certain", f"{about}, {place}", about, held_out, evidence)


def of_pairs(model: str, task: str, folder: Path) -> Iterator[Case]:
    """The property is erased at the only word that gives it away, and where the answer is read off."""
    network = _model(MODELS[model])
    subject = Subject(task, network, certain.pairs(task, 1500, 120), folder)
    sites: list[tuple[object, dict[str, Any]]] = [(0, {"span": "cue"})]
    if network.kind == "causal":
        sites += [(layer, {"span": "target", "offset": -1}) for layer in (6, "head")]
    for layer, at in sites:
        keys = {"layers": [layer], "at": [at], "fit_at": True, "behaviour": "minimal_pairs"}
        yield from _certain(subject, f"{model}, {task}", task.startswith("reflexive"), **keys)


def _opinions(training: int, scored: int, labelled: bool = True) -> dict[str, Corpus]:
    """EmoBank's sentences, with their `polarity`. Those that are scored are clearly pleasant or unpleasant."""
    (file,) = catalogue()["emobank"].files["path"]
    if not (path := KEPT / "emobank.csv").exists():
        download(catalogue()["emobank"].base + str(file.url), file.sha256, path)
    read = read_files([(path, "emobank")], Reading(str(FORMATS["csv"].reader))).corpus
    distinct = [
        *{
            sentence.text.lower(): (sentence, labels) for sentence, labels in read if 4 <= len(sentence.words) <= 20
        }.values()
    ]
    clear, others = list[Any](), list[Any]()
    for number in np.random.default_rng(0).permutation(len(distinct)):
        sentence, labels = distinct[number]
        valence = float(labels["V"][0] or 3)
        polarity = ["positive" if valence > 3 else "negative"] * len(sentence.words)
        (clear if abs(valence - 3) >= 0.25 else others).append((sentence, {"polarity": polarity, "property": polarity}))
    return {"train": (clear[scored:] + others * (not labelled))[:training], "dev": clear[:scored]}


def _reviews() -> dict[str, Corpus]:
    read = read_files([(PACKAGE / "corpus/sample/reviews.csv", "reviews")], Reading(str(FORMATS["csv"].reader))).corpus
    corpus: Corpus = [
        (read[number][0], dict.fromkeys(("polarity", "property"), read[number][1]["sentiment"]))
        for number in np.random.default_rng(0).permutation(len(read))
    ]
    return {"train": corpus[300:], "dev": corpus[:300]}


def of_polarity(corpus: str, folder: Path) -> Iterator[Case]:
    subject = Subject(corpus, _model(CLASSIFIER), _reviews() if corpus == "reviews" else _opinions(3000, 300), folder)
    keys = {"layers": [6, "head"], "behaviour": "classification", "target": "polarity"}
    yield from _certain(subject, f"classifier, polarity of {corpus}", corpus == "reviews", **keys)


PARTS: list[tuple[Any, ...]] = [
    *((of_meaningless, model, unit) for unit in SHAPES for model in MODELS),
    (of_meaningless, "classifier", "sentences"),
    *((of_pairs, model, task) for model in MODELS for task in certain.TASKS),
    *((of_polarity, corpus) for corpus in ("emobank", "reviews")),
    *((of_unreadable, seed) for seed in range(5)),
]
"""Each a function with its arguments, to which a folder is added."""
