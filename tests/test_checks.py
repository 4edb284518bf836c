"""What the light jobs refuse in a corpus."""

import pytest
from builders import annotation, sample

from probeline.corpus.checks import check_property
from probeline.corpus.readers import delimited
from probeline.errors import ProbelineError

TRAIN = annotation(sample("train"))
CLASSES = {"max_tokens": None, "max_masked_rows": None, "toward": [], "balanced": False}
TEXTS = annotation(
    list(delimited.read("text,score,mood\n" + "\n".join(f"a b,{n / 7},{'up' if n else 'n/a'}" for n in range(30)), "a"))
)


def check(property, corpus=TRAIN, given=None, continuous=False, by_sentence=False, **classes):
    erasure = {"given": given, "classes": CLASSES | classes}
    check_property({"train": corpus, "dev": corpus}, property, [property] * continuous, by_sentence, erasure)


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
    needs = dict.fromkeys(("target", "group_by", "at")) | {"probed_properties": [], "classes": {}}
    check_scored(TEXTS, {"classes": ["DOWN", "UP"]}, needs | {"target": "mood", "classes": {"n/a": "down"}})
    with pytest.raises(ProbelineError) as error:
        check_scored(TEXTS, {"classes": ["DOWN", "UP"]}, needs | keys)
    assert message in str(error.value)
