"""What the light jobs refuse in a corpus."""

from pathlib import Path

import pytest
from builders import annotation, sample

from probeline.behaviours.registry import ScoredTask
from probeline.corpus.readers import delimited
from probeline.errors import ProbelineError
from probeline.kinds.amnesic.check_jobs import ClassNeeds, PropertyCheck, ScoredLabelsCheck
from probeline.kinds.amnesic.checks import check_erased_property, check_scored_labels
from probeline.store.records import write_json

TRAIN = annotation(sample("train"))
TEXTS = annotation(
    list(
        delimited.read(
            "text,score,mood\n" + "\n".join(f"a b{n},{n / 7},{'up' if n else 'n/a'}" for n in range(30)), "a"
        )
    )
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(name, format, content):
    write_json(path := Path(f"{name}.json"), format, content)
    return path


def check(property, corpus=TRAIN, given=None, continuous=False, by_sentence=False, **classes):
    corpus = corpus | {"clusters": list(range(len(corpus["words"])))}
    job = PropertyCheck(
        labels={split: stored(split, "labels", corpus | {"split": split}) for split in ("train", "dev")},
        seen=[],
        property=property,
        quantities=[property] * continuous,
        by_sentence=by_sentence,
        given=given,
        classes=ClassNeeds(**classes),
        score_seen=True,
    )
    check_erased_property(job)


def check_scored(at=(), **task):
    job = ScoredLabelsCheck(
        manifest=stored("model", "manifest", {"classes": ["DOWN", "UP"]}),
        labels=stored("dev", "labels", TEXTS),
        task=ScoredTask(behaviour="classification", **task),
        at=at,
        probed_properties=[],
    )
    check_scored_labels(job)


@pytest.mark.parametrize(
    "property,options,message",
    [
        ("upos=NUM", {"max_tokens": 150}, "the class 'NUM' of 'upos=NUM' is too rare to fit"),
        ("upos=NUM", {"max_masked_rows": 100}, "too rare to fit"),
        ("xpos", {"balanced": True}, "too rare to fit"),
        ("mood", {"corpus": TEXTS, "by_sentence": True}, "'n/a' of 'mood' is too rare to fit: about 1 training rows"),
        ("upos=noun", {}, "Did you mean 'NOUN'?"),
        ("feats.Number", {"toward": ["Plural"]}, "Did you mean 'Plur'?"),
        ("upos", {"given": "feats.Numbr"}, "Did you mean 'feats.Number'?"),
        ("cpos", {"given": "xpos"}, "'xpos' all but decides 'cpos'"),
        ("upos", {"by_sentence": True}, "a sentence has no one label"),
        ("score", {"corpus": TEXTS}, "Add `continuous: [score]`"),
    ],
)
def test_a_property_that_cannot_be_fitted(property, options, message):
    check("upos=NUM"), check("xpos"), check("score", TEXTS, continuous=True, by_sentence=True)
    with pytest.raises(ProbelineError) as error:
        check(property, **options)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "keys,message",
    [
        ({"group_by": "mod"}, "Did you mean 'mood'?"),
        ({"target": "mood"}, "the label 'n/a' is none of the model's classes (DOWN, UP)"),
        ({"at": [{"label": None, "span": "subject", "offset": None}]}, "'span.subject'"),
        ({"at": [{"label": None, "span": None, "offset": 2}]}, "no scored sentence has a word at the offset 2"),
    ],
)
def test_scored_data_that_lacks_what_the_experiment_names(keys, message):
    check_scored(target="mood", classes={"n/a": "down"})
    with pytest.raises(ProbelineError) as error:
        check_scored(**keys)
    assert message in str(error.value)
