"""A quick, seeded part of `make bench ARGS=verdicts`: verdicts on real networks whose truth is known."""

import pytest
from builders import sample
from subject import Subject, experiment_with
from verdict_cases import LEAST, meaningless_cells, unreadable_cells
from verdicts import random_controls_alone, whole_rule

from probeline.corpus.concept import Concept
from probeline.kinds.amnesic.verdict.rule import judge
from probeline.models.fetch import fetch
from probeline.models.model import LanguageModel

pytestmark = pytest.mark.slow

CORPORA = {"train": sample("train"), "dev": sample("dev")[:40]}


def test_a_property_that_a_trained_network_cannot_read_is_not_used(tmp_path):
    cells = [evidence for _, evidence in unreadable_cells(CORPORA, tmp_path, 0, count=3, steps=150)]
    assert all(cell.erasure.gain.low > 50 and cell.effect.kept > 0.25 for cell in cells)
    assert not any(whole_rule([cell])[0] for cell in cells)


def test_in_pythia_hashed_labels_are_not_used_and_part_of_speech_is(tmp_path):
    corpora = {split: [(one, {"upos": known["upos"]}) for one, known in corpus] for split, corpus in CORPORA.items()}
    subject = Subject("sample", LanguageModel(fetch("EleutherAI/pythia-70m")), corpora, tmp_path)
    experiment = experiment_with(properties="upos", draws=3, placebos=19, group_by="nothing")
    real = subject.evidence(experiment, "upos", subject.records(experiment, Concept("upos")))
    for annotation in subject.annotations.values():
        annotation["labels"] = [{} for _ in annotation["labels"]]
    hashed = [evidence for _, evidence in meaningless_cells(subject, "words", "head", 17, range(1))]
    assert judge(real, LEAST)[0]["verdict"] == "used"
    assert all(random_controls_alone(hashed)) and not any(whole_rule([cell])[0] for cell in hashed)
