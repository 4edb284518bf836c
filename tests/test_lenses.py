"""The lenses, against plain transformers and in a network whose layers differ by a known rotation."""

import numpy as np
import pytest
import torch
from builders import annotation, sample
from pretend_gpu import pretend_gpu
from test_families import saved

from probeline.corpus.concept import Concept
from probeline.errors import ProbelineError
from probeline.exhibits.probe_metrics import is_reserved
from probeline.kinds.probe.config import ProbeExperiment
from probeline.measures.direct import OfRows
from probeline.measures.lenses import logit_lens, tuned_lens
from probeline.measures.lenses_settings import LogitLens
from probeline.measures.model_trial import ModelTrial
from probeline.measures.registry import PROBE_MEASURES
from probeline.models.extraction import Extraction
from probeline.models.model import LanguageModel
from probeline.models.readout import Readout
from probeline.models.row_settings import RowSettings
from probeline.models.unembedding import Unembedding
from probeline.store.dump import Dump, write_dump
from probeline.store.rows import Rows

SIZES = {"train": 150, "dev": 20, "scored": 12}


def trial_of(model, folder, view="unmasked", sizes=SIZES, **more):
    rows, texts, settings = {}, {}, RowSettings(view=view)
    for (role, count), split in zip(sizes.items(), ("train", "dev", "test"), strict=True):
        corpus = sample(split)[:count]
        labels, texts[split] = annotation(corpus) | {"split": split}, [sentence for sentence, _ in corpus]
        extraction = Extraction(model, texts[split], settings)
        write_dump(
            folder / role, extraction.index, extraction.shards(model.layers), "float32", {"text": labels["text"]}
        )
        rows[role] = Rows.join(Dump(folder / role), labels, Concept(""))
    return ModelTrial(rows, model=model, texts=texts, row_settings=dict.fromkeys(texts, settings), **more)


def scores(results):
    return {(result.metric, result.key.get("condition", "lens")): result.value for result in results}


@pytest.mark.parametrize("name,view", [("gpt2", "unmasked"), ("llama", "unmasked"), ("bert", "masked")])
def test_the_logit_lens_is_the_models_head_on_a_hidden_state(name, view, model_of, tmp_path):
    model = model_of(name)
    trial, network = trial_of(model, tmp_path, view, dict.fromkeys(SIZES, 2)), model.whole
    heads = {
        "gpt2": lambda states: network.lm_head(network.transformer.ln_f(states)),
        "llama": lambda states: network.lm_head(network.model.norm(states)),
        "bert": lambda states: network.cls(states),
    }
    rows, divergences, said = trial.rows["scored"], {}, {}
    for model_pass in trial.extraction("scored").passes(rows.numbers):
        with torch.no_grad():
            output = network(torch.tensor([model_pass.ids]), output_hidden_states=True)
            own, lens = (logits[0].log_softmax(-1) for logits in (output.logits, heads[name](output.hidden_states[1])))
        for position, row, _ in model_pass.reads:
            divergences[row] = float((own[position].exp() * (own[position] - lens[position])).sum())
            said[row] = int(lens[position].argmax())
    known = np.flatnonzero(rows.dump.target >= 0)
    # A random model is never right, so half of the targets become the plain lens's answers.
    rows.dump.target[known[::2]] = [said[row] for row in known[::2]]
    found = scores(logit_lens(trial, "1"))
    assert found["kl", "lens"] == pytest.approx([divergences[row] for row in known], rel=1e-3, abs=1e-5)
    assert list(found["lm_accuracy", "lens"]) == [100 * (said[row] == rows.dump.target[row]) for row in known]
    last = scores(logit_lens(trial, "3"))
    assert last["kl", "lens"].max() < 1e-4 < found["kl", "lens"].min()
    assert list(last["lm_accuracy", "lens"]) == list(last["lm_accuracy", "whole_model"])


@pytest.mark.parametrize("name", ["distilbert", "roberta", "modernbert", "pythia", "electra", "opt"])
def test_the_last_layer_unembeds_to_the_head_of_each_architecture(name, tmp_path):
    model = LanguageModel(saved(name, tmp_path))
    states = model.states([model.trial(9, seed=3)], [last := str(len(model.blocks)), "head"])
    assert torch.allclose(Unembedding(model)(states[last][0].clone()), states["head"][0], atol=1e-4)


@pytest.mark.parametrize("cap", [None, 3.0])
def test_the_gradient_by_hand_is_autograds(cap):
    draws = torch.Generator().manual_seed(0)
    weight, bias, x, own = (torch.randn(*shape, generator=draws) for shape in ((50, 8), (50,), (6, 8), (6, 8)))
    readout, x = Readout(weight, bias, 0.7, cap), x.requires_grad_()

    def logits(rows):
        raw = 0.7 * (rows @ weight.T + bias)
        return cap * torch.tanh(raw / cap) if cap else raw

    for targets, wanted in ((own, logits(own).softmax(1)), (torch.arange(6),) * 2):
        loss = torch.nn.functional.cross_entropy(logits(x), wanted, reduction="sum")
        assert torch.allclose(readout.slopes(x, targets), torch.autograd.grad(loss, x)[0], atol=1e-5)


@pytest.fixture(scope="module")
def rotating(folder_of):
    """Its last block only rotates and shifts its input, so layer 2 holds the whole prediction, in other directions."""

    def make(device="cpu"):
        model = LanguageModel(folder_of("llama"), device=device)
        draws = torch.Generator().manual_seed(0)
        rotation = torch.linalg.qr(torch.randn(32, 32, generator=draws)).Q.to(device)
        model.blocks[2].forward = lambda states, *_, **__: states @ rotation + 0.3
        return model

    return make


def test_the_tuned_lens_undoes_a_rotation_and_invents_nothing(rotating, tmp_path):
    trial = trial_of(rotating(), tmp_path)
    plain, tuned, earlier = (
        scores(results)["kl", "lens"].mean()
        for results in (logit_lens(trial, "2"), tuned_lens(trial, "2", 0.02, 12), tuned_lens(trial, "0", 0.02, 6))
    )
    assert tuned < 0.01 * plain and earlier > 10 * tuned
    assert [*trial.warnings("probe")] == ["2 fits (probe) did not converge. Raise `max_epochs`."]


def test_the_tuned_lens_is_the_same_streamed_and_on_a_gpu(rotating, tmp_path):
    def divergences(name, device="cpu", **more):
        trial = trial_of(rotating(device), tmp_path / name, sizes=dict.fromkeys(SIZES, 10), **more)
        return scores(tuned_lens(trial, "2", 0.02, 1))["kl", "lens"]

    expected = divergences("plain")
    assert divergences("streamed", memory_mb=0.01) == pytest.approx(expected, abs=1e-5)
    with pretend_gpu():
        assert divergences("gpu", "cuda") == pytest.approx(expected, rel=0.01, abs=1e-3)


@pytest.mark.parametrize(
    "manifest,layers,cause",
    [
        ({"kind": "seq2seq"}, ["1"], "masked or causal"),
        ({"classes": ["no", "yes"]}, ["1"], "predicts words"),
        ({}, ["1.mlp", "head"], "whole layers"),
    ],
)
def test_a_model_or_site_without_a_lens_is_refused(manifest, layers, cause):
    with pytest.raises(ProbelineError, match=cause):
        LogitLens().require_model({"kind": "causal", "classes": None, "head": True} | manifest, layers)


@pytest.mark.parametrize(
    "keys,cause", [({"folds": 5}, "not cross-validated"), ({"apply_to": "e"}, "another experiment")]
)
def test_a_lens_is_scored_only_on_its_own_split(keys, cause):
    with pytest.raises(ValueError, match=cause):
        ProbeExperiment(kind="probe", models="m", datasets="d", properties="p", measures="logit_lens", **keys)


def test_no_measure_without_a_probe_takes_the_name_of_a_probes_metric():
    names = [name for kind in PROBE_MEASURES.values() if issubclass(kind, OfRows) for name in kind.metrics]
    assert names and not [*filter(is_reserved, names)]
