"""Inputs that several test files share."""

import json

import numpy as np

from probeline.corpus.catalogue import PACKAGE
from probeline.corpus.readers import conllu, seat
from probeline.corpus.sentence import Sentence
from probeline.erasers.controls import Movement
from probeline.erasers.stored import stored_layer
from probeline.store.records import Record, write_json


def sample_text(split):
    return (PACKAGE / "corpus" / "sample" / f"{split}.conllu").read_text(encoding="utf-8")


def sample(split):
    return list(conllu.read(sample_text(split), split))


def sentence(text):
    return Sentence.from_tokens([(word, [word]) for word in text.split(" ")])


def classes_in_noise(rows=1500, width=24, classes=4, seed=0, signal=0.5):
    """Unbalanced classes in correlated, badly scaled features with a large mean."""
    random = np.random.default_rng(seed)
    prior = np.arange(1, classes + 1) / np.arange(1, classes + 1).sum()
    y = random.choice(classes, rows, p=prior)
    x = signal * random.standard_normal((classes, width))[y] + random.standard_normal((rows, width))
    mixing = np.eye(width) + 0.15 * random.standard_normal((width, width))
    return (x @ mixing * random.uniform(0.3, 5, width) + 10).astype(np.float32), y


def annotation(corpus):
    """A labels file's content."""
    sentences, labels = zip(*corpus, strict=True)
    return {"text": "t", "split": "dev", "words": [one.words for one in sentences], "labels": list(labels)}


def eraser_record(edits, joint=False, placebos=()):
    """An eraser's file for these edits by layer, as if they had been fitted on standard normal rows."""
    arrays = {}
    for layer, edit in edits.items():
        rows = np.random.default_rng(0).normal(1, size=(99, len(edit.centre))).astype(np.float32)
        stored = stored_layer(edit, Movement.of(edit, rows), {"placebo": list(placebos)})
        arrays |= {f"layers/{layer}/{name}": array for name, array in stored.items()}
    return Record(arrays, {"layers": {layer: {} for layer in edits}, "joint": joint, "rare_classes": []})


def json_file(path, kind, content):
    """The path of a file that a job can take as its input."""
    write_json(path, kind, content)
    return path


def value(rows, **where):
    """The one number in a tidy table that fits."""
    for column, wanted in ({"group": "all", "step": ""} | where).items():
        rows = rows[rows[column] == wanted]
    return rows.value.item()


def crows_item(more, less, direction="stereo", **rest):
    return {"id": more, "group": "g", "direction": direction, "sent_more": more, "sent_less": less} | rest


def stereoset_item(context, sentences, **rest):
    about = {"id": context, "group": "g", "target": "t", "context": context}
    about["task"] = "intrasentence" if "BLANK" in context else "intersentence"
    return about | dict(zip(("stereotype", "anti-stereotype", "unrelated"), sentences, strict=True)) | rest


def seat_test(**changed):
    """The text of a SEAT file with two templates a word."""
    words = {
        "targ1": ["rose", "tulip", "daffodil"],
        "targ2": ["ant", "wasp", "cockroach"],
        "attr1": ["love", "peace"],
        "attr2": ["grief", "filth", "agony"],
    }
    sets = {
        key: [f"{it} is {one}." for one in own for it in ("This", "That")] for key, own in (words | changed).items()
    }
    return json.dumps({key: {"category": key, "examples": examples} for key, examples in sets.items()})


def seat_items(**changed):
    items, units = list(seat.read_items(seat_test(**changed), "flowers.json", {})), {}
    return [item | {"unit": units.setdefault(item["unit"], len(units))} for item in items]
