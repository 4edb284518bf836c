"""What `probeline check` refuses from a model's config and tokenizer, with no weights."""

import pytest
from workspace import Workspace

from probeline.behaviours.diagnostics import minimal_pairs
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.kinds.amnesic.check_jobs import AmnesicModelCheck
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.shared.check_jobs import ModelNeeds
from probeline.models.coverage import Coverage
from probeline.models.manifest import describe
from probeline.models.scoring import Scorer
from probeline.study.overview.foresight import check_ahead, outline
from probeline.study.overview.jobs import Network

AMNESIC = AmnesicExperiment(kind="amnesic", models="m", datasets="d", properties="p").model_dump()


def planned(folder, **architecture):
    return Network(str(folder), None, remote_code=False, architecture=architecture)


@pytest.mark.parametrize("name", ["bert-pretraining", "llama", "bert-classifier"])
def test_the_outline_agrees_with_the_manifest(name, folder_of, model_of):
    ahead, manifest = outline(planned(folder_of(name))), describe(model_of(name))
    granted = {"next_sentence": True} if name == "bert-classifier" else {}
    assert ahead == {key: manifest[key] for key in ahead} | granted


@pytest.mark.parametrize(
    "architecture,change,message",
    [
        ({"num_hidden_layers": 30}, {"layers": [31]}, "no layer 31"),
        ({}, {"views": ["masked"]}, "masked view"),
        ({}, {"behaviour": "classification"}, "no head that gives a text"),
        ({"is_causal": False}, {}, "see the later ones"),
    ],
)
def test_misfits_that_the_config_shows(architecture, change, message, folder_of):
    keys = AMNESIC | change
    needs = ModelNeeds(**{key: keys[key] for key in ModelNeeds.model_fields})
    check = AmnesicModelCheck(
        manifest="absent", needs=needs, dumped=None, behaviour=keys["behaviour"], probed_layers=[]
    )
    with pytest.raises(ProbelineError, match=message):
        check_ahead(check, planned(folder_of("llama"), **architecture))


def test_unknown_pieces_are_counted_and_too_many_are_refused(model_of):
    model = model_of("bert")
    coverage = Coverage.of_text(model.aligner, [Sentence.from_text("the old goat and 鑫")])
    assert coverage == (5, 1)
    coverage.require_readable()
    with pytest.raises(ProbelineError, match="cannot read this text: 4 of 6 pieces"):
        Coverage.of_text(model.aligner, [Sentence.from_text("a 鑫鑫")] * 2).require_readable()
    with pytest.raises(ProbelineError, match="cannot read this text"):
        minimal_pairs.score(Scorer(model), [{"sentence_good": "鑫鑫鑫 a", "sentence_bad": "鑫鑫鑫 b"}], ["likelihood"])


@pytest.mark.slow
def test_check_refuses_without_weights(folder_of, tmp_path):
    space = Workspace.create(tmp_path / "work", folder_of("bert"))
    (space.folder / "tiny/model.safetensors").write_text("no weights")
    (space.folder / "zh.csv").write_text("text,label\n" + "".join(f"鑫鑫 {n},{'ab'[n % 2]}\n" for n in range(60)))
    name = next(iter(space.config["models"]))
    space.config["datasets"] = {"zh": {"path": "zh.csv"}}
    experiment = {"kind": "probe", "models": name, "datasets": "zh", "properties": "label", "rows": "sentence"}
    for layers, message in (([4], "no layer 4"), ([3], "(67%) are unknown")):
        space.config["experiments"] = {"e": experiment | {"layers": layers}}
        space.save()
        result = space.snakemake("overview")
        assert result.returncode and message in result.stdout and "rule model" not in result.stdout
