"""Loading models, refusing those that would be read wrongly, and scoring edits."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
import transformers
from builders import json_file
from safetensors.torch import load_file, save_file

from probeline.errors import ProbelineError
from probeline.files import sha256
from probeline.kinds.amnesic.check_jobs import AmnesicModelCheck
from probeline.kinds.amnesic.checks import check_network
from probeline.kinds.amnesic.config import AmnesicExperiment
from probeline.kinds.shared.check_jobs import ModelNeeds
from probeline.kinds.shared.checks import check_model
from probeline.models.fetch import fetch, locate
from probeline.models.files import model_files
from probeline.models.manifest import describe, reopen
from probeline.models.model import LanguageModel
from probeline.models.readout import Readout, log_probabilities, score_edits

AMNESIC = AmnesicExperiment(kind="amnesic", models="m", datasets="d", properties="p").model_dump()
PROBE = AMNESIC | {"kind": "probe", "layers": ["all"]}


def check(manifest, dumped, experiment):
    """The check of a model that an experiment with these keys plans."""
    needs = ModelNeeds(**{key: experiment[key] for key in ModelNeeds.model_fields})
    if experiment["kind"] == "probe":
        return check_model(manifest, dumped, needs)
    keys = {"behaviour": experiment["behaviour"], "probed_layers": experiment["probed_layers"] or []}
    with TemporaryDirectory() as folder:
        file = json_file(Path(folder, "manifest.json"), "manifest", manifest)
        return check_network(AmnesicModelCheck(manifest=file, needs=needs, dumped=dumped, **keys))


@pytest.fixture
def bert(folder_of, tmp_path):
    return shutil.copytree(folder_of("bert"), tmp_path / "bert")


@pytest.mark.slow
def test_the_manifest(family, model_of, folder_of):
    manifest = describe(model_of(family))
    window = {"bert": 62, "roberta": 60, "xlmr": 60, "gpt2": 64, "llama": 63}[family]
    assert manifest["kind"] == ("causal" if family in ("gpt2", "llama") else "masked")
    assert [manifest[key] for key in ("depth", "width", "window", "linear_head")] == [3, 32, window, True]
    assert model_of(family).aligner.lowercases == (family == "bert")


def test_a_hub_model_is_pinned_to_its_commit():
    folder = fetch("google-bert/bert-base-uncased")
    assert len(folder.name) == 40
    assert locate("google-bert/bert-base-uncased", folder.name) == folder


def test_an_unknown_hub_model(tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        code = "from probeline.models.fetch import fetch; fetch('owner/mistyped')"
        result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
        server.shutdown()
    assert "ProbelineError: unknown model 'owner/mistyped'" in result.stderr.splitlines()[-1]


def test_random_weights_follow_the_seed(folder_of, model_of):
    def weights(model):
        return model.blocks[0].output.dense.weight

    first, again, other = (weights(LanguageModel(folder_of("bert"), random_seed=seed)) for seed in (0, 0, 1))
    assert first.equal(again) and not first.equal(other) and not first.equal(weights(model_of("bert")))


def test_missing_weights_are_never_silently_random(bert):
    weights = load_file(bert / "model.safetensors")
    save_file({key: value.clone() for key, value in weights.items() if "layer.1.output" not in key}, bert / "cut")
    (bert / "cut").replace(bert / "model.safetensors")
    with pytest.raises(ProbelineError, match=r"lacks 4 weights, such as bert\.encoder\.layer\.1"):
        LanguageModel(bert)


def test_a_checkpoint_that_is_overwritten_during_a_study_is_refused(bert):
    files = {file.name: sha256(file) for file in model_files(bert)}
    manifest = {"revision": None, "dtype": "float32", "files": files}
    network = reopen(str(bert), manifest, "cpu").network
    type(network)(network.config).save_pretrained(bert)
    with pytest.raises(ProbelineError, match="changed while the study was running"):
        reopen(str(bert), manifest, "cpu")


def test_a_folder_without_its_tokenizer(bert):
    for file in [*bert.glob("tokenizer*"), *bert.glob("vocab*")]:
        file.unlink()
    with pytest.raises(ProbelineError, match="tokenizer"):
        LanguageModel(bert)


@pytest.mark.parametrize("architecture", [transformers.BertModel, transformers.BertForSequenceClassification])
def test_a_model_without_a_language_model_head_serves_probes_only(architecture, bert):
    architecture(transformers.AutoConfig.from_pretrained(bert)).save_pretrained(bert)
    manifest = describe(LanguageModel(bert))
    check(manifest, None, PROBE)
    with pytest.raises(ProbelineError, match="no language-model head"):
        check(manifest, None, AMNESIC)


def test_after_its_last_block_a_classifier_is_erased_where_it_reads(model_of, folder_of):
    manifest = describe(model_of("bert-classifier"))
    experiment = AMNESIC | {"behaviour": "classification", "rows": "sentence", "layers": [-1]}
    check(manifest, None, experiment | {"pool": "cls"})
    with pytest.raises(ProbelineError, match="pool: cls"):
        check(manifest, None, experiment | {"pool": "mean"})


def test_a_model_that_sees_its_padding_is_refused(bert):
    config = transformers.FNetConfig(vocab_size=30522, hidden_size=32, intermediate_size=32, num_hidden_layers=2)
    transformers.FNetForMaskedLM(config).save_pretrained(bert)
    with pytest.raises(ProbelineError, match="changes with padding"):
        describe(LanguageModel(bert))


@pytest.mark.parametrize(
    "name,dumped,change,message",
    [
        ("gpt2", None, {"views": ["masked"]}, "masked view"),
        ("bert", None, {"label_of": "next"}, "causal"),
        ("bert", None, {"layers": [-5]}, "no layer -5"),
        ("gpt2", None, {"rows": "sentence", "pool": "cls"}, "first token sees nothing"),
        ("bert", None, {"kind": "amnesic", "layers": [7]}, "no layer 7"),
        ("bert", None, {"kind": "amnesic", "probed_layers": [9]}, "no layer 9"),
        ("bert", None, {"kind": "amnesic", "layers": [3], "probed_layers": [1]}, "lie below"),
        ("bert", None, {"kind": "amnesic", "behaviour": "classification"}, "no head that gives a text"),
        ("bert", [0, 8], {"layers": [2]}, "no layer 8"),
    ],
)
def test_experiments_that_do_not_fit_the_model(name, dumped, change, message, model_of, folder_of):
    with pytest.raises(ProbelineError, match=message):
        check(describe(model_of(name)), dumped, PROBE | change)


@pytest.mark.parametrize("bias,scale,cap", [(True, 1, None), (False, 0.25, None), (True, 2, 30)])
def test_scores_of_edits_equal_full_logits(bias, scale, cap):
    torch.manual_seed(0)
    output, random = torch.nn.Linear(16, 5000, bias), np.random.default_rng(0)
    output.weight.data = 2 * torch.randn(5000, 16) + (0 if cap else 3)
    x, targets = random.standard_normal((300, 16), np.float32), random.integers(5000, size=300)
    edits = [(random.standard_normal((300, rank)), random.standard_normal((rank, 16)) / 3) for rank in (0, 1, 9)]
    readout = Readout.of(output)._replace(scale=scale, cap=cap)
    ours = score_edits(readout, x, targets, edits, 128)
    asked = random.integers(300, size=300)
    logs = log_probabilities(readout, x, asked, targets, 128)
    output.double().requires_grad_(False)

    def plain(rows):
        logits = scale * output(torch.tensor(rows).double())
        return (cap * (logits / cap).tanh() if cap else logits).log_softmax(1)

    original = plain(x)
    np.testing.assert_allclose(logs, original[asked, targets], atol=1e-4)
    for scores, rows in zip(ours, [x, *(x - amounts @ directions for amounts, directions in edits)], strict=True):
        log_p = plain(rows)
        assert list(scores.predicted) == log_p.argmax(1).tolist()
        np.testing.assert_allclose(scores.loss, -log_p[range(300), targets], atol=1e-4)
        np.testing.assert_allclose(scores.kl, (original.exp() * (original - log_p)).sum(1), atol=1e-4)


@pytest.mark.parametrize("batch_tokens", [None, 64])
@pytest.mark.slow
def test_memory_does_not_grow_with_the_vocabulary_and_falls_with_the_batch(batch_tokens):
    readout = Readout(torch.randn(40_000, 64).bfloat16(), torch.zeros(40_000))
    x, targets = np.ones((200, 64), np.float32), np.arange(200)
    with torch.profiler.profile(profile_memory=True) as profile:
        log_probabilities(readout, x, targets, targets, batch_tokens)
        score_edits(readout, x, targets, [(x, None)], batch_tokens)
    assert max(event.self_cpu_memory_usage for event in profile.events()) == 4 * 2048 * (batch_tokens or 200)
