"""The test of a model's behaviour, on tiny random models that differ from the usual in one way each."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from test_models import AMNESIC, check
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from probeline.behaviours.diagnostics import minimal_pairs
from probeline.behaviours.diagnostics.fit import fitting_methods
from probeline.errors import ProbelineError
from probeline.kinds.amnesic.protocol import Restored
from probeline.kinds.amnesic.steps.restoration import restore
from probeline.models import model as model_module
from probeline.models.manifest import describe
from probeline.models.model import LanguageModel
from probeline.models.passes import Condition, Pass, collect
from probeline.models.readout import Readout
from probeline.models.scoring import Scorer
from probeline.models.visiting import ENCODING

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "a", *(f"w{number}" for number in range(94))]
SIZE = {"vocab_size": 100, "hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "pad_token_id": 1}
WIDE = {"intermediate_size": 48, "max_position_embeddings": 100, "initializer_range": 0.1}
DECODER = WIDE | {"num_key_value_heads": 2, "head_dim": 16, "bos_token_id": 0, "eos_token_id": 2}
SHARED_KEYS = {
    "num_kv_shared_layers": 2,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "vocab_size_per_layer_input": 100,
    "hidden_size_per_layer_input": 8,
}
ARCHITECTURES = {
    "llama": ("LlamaForCausalLM", DECODER),
    "bert": ("BertForMaskedLM", WIDE),
    "gemma2": ("Gemma2ForCausalLM", DECODER | {"final_logit_softcapping": 0.7}),
    "cohere": ("CohereForCausalLM", DECODER),
    "granite": ("GraniteForCausalLM", DECODER | {"logits_scaling": 8.0}),
    "esm": ("EsmForMaskedLM", WIDE | {"mask_token_id": 4}),  # it adds a bias after its output matrix
    "mistral": ("MistralForCausalLM", DECODER | {"sliding_window": 70}),
    "gemma4": ("Gemma4ForCausalLM", DECODER | SHARED_KEYS),
    "deberta": ("DebertaV2ForMaskedLM", WIDE | {"conv_kernel_size": 3}),
    "opt": ("OPTForCausalLM", {"ffn_dim": 48, "word_embed_proj_dim": 32, "max_position_embeddings": 100}),
    "longformer": ("LongformerForMaskedLM", WIDE | {"attention_window": 8}),
    "albert": ("AlbertForMaskedLM", WIDE | {"embedding_size": 16}),
    "mpt": ("MptForCausalLM", {"max_seq_len": 100}),
    "mobilebert": ("MobileBertForMaskedLM", WIDE | {"embedding_size": 16, "intra_bottleneck_size": 16}),
    "xlnet": ("XLNetLMHeadModel", {"d_head": 16, "d_inner": 48}),
    "open gemma3": ("Gemma3ForCausalLM", DECODER | {"use_bidirectional_attention": True}),
    "open llama": ("LlamaForCausalLM", DECODER | {"is_causal": False}),
}
SEE_AHEAD = ("xlnet", "open gemma3", "open llama")


def saved(name, folder, **tokens):
    backend = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    roles = dict(zip(("bos_token", "pad_token", "eos_token", "unk_token", "mask_token"), WORDS, strict=False))
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **roles | tokens).save_pretrained(folder)
    build = getattr(transformers, ARCHITECTURES[name][0])
    torch.manual_seed(0)
    network = build(build.config_class(**SIZE | ARCHITECTURES[name][1])).eval().requires_grad_(False)
    network.config.use_cache = False
    for weights in (one for one in network.parameters() if one.ndim == 1):
        weights += 0.2 * torch.randn_like(weights)
    network.save_pretrained(folder)
    return network


def rewrite(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.slow
def test_layers_and_logits_are_the_models_own_under_every_shortcut(name, tmp_path):
    plain, model = saved(name, tmp_path), LanguageModel(tmp_path)
    manifest = describe(model)
    assert (manifest["kind"] == "encoder") == (name in SEE_AHEAD) and manifest["depth"] == 4
    assert manifest["linear_head"] == (name not in (*SEE_AHEAD, "mobilebert"))
    texts = [model.trial(length, length) for length in (5, 80, 90, 200)]  # the last fills the window
    passes = [Pass(ids, 0, [0] * len(ids), [(len(ids) - 1, row, 1.0)]) for row, ids in enumerate(texts)]
    conditions = [Condition(changes, model.layers) for changes in ({}, {"3": lambda _, states: states.clone()})]
    for ours in collect(model, passes, conditions):
        for row, ids in enumerate(texts):
            theirs = plain(torch.tensor([ids]), output_hidden_states=True)
            for layer in range(4):
                np.testing.assert_allclose(ours[str(layer)][row], theirs.hidden_states[layer][0, -1], 1e-3, 1e-4)
            if manifest["head"]:
                logits = model.readout.logits(torch.tensor(ours["head"][row]))
                np.testing.assert_allclose(logits, theirs.logits[0, -1], atol=1e-4)
    encoding = plain.base_model(torch.tensor([texts[0]]))[0]
    np.testing.assert_allclose(model.states(texts[:1], [ENCODING])[ENCODING], encoding, atol=1e-4)
    assert "mean" in fitting_methods("seat", None, manifest)[0]
    if manifest["head"]:
        check(manifest, None, AMNESIC | {"layers": [3]})
    else:
        cause = "see the later ones" if name in SEE_AHEAD else "not made by one output matrix"
        with pytest.raises(ProbelineError, match=cause):
            check(manifest, None, AMNESIC)
        with pytest.raises(ProbelineError, match=cause):
            fitting_methods("pairs", None, manifest)


def test_a_shortcut_is_taken_only_as_far_as_it_holds(tmp_path):
    for name in ("mistral", "gemma4"):
        saved(name, tmp_path / name)
    mistral, gemma = (LanguageModel(tmp_path / name).shortcuts for name in ("mistral", "gemma4"))
    assert mistral.packs(60) and not mistral.packs(80)  # its attention reaches 70 tokens back
    assert mistral.resumes(3) and not gemma.resumes(3)


def test_capped_logits_are_scored(tmp_path):
    plain, item = saved("gemma2", tmp_path), {"sentence_good": "w1 w2 w3", "sentence_bad": "w1 w4"}
    found = minimal_pairs.score(Scorer(LanguageModel(tmp_path)), [item], ["likelihood"])["likelihood"].values
    logs = plain(torch.tensor([[0, 7, 8]])).logits[0].log_softmax(1)
    assert found[0, 0, 0] == pytest.approx(float(logs[[0, 1, 2], [7, 8, 9]].sum()), abs=1e-4)


def test_restoration_descends_the_capped_loss():
    draws = np.random.default_rng(0)
    x, targets = draws.normal(size=(50, 6)).astype(np.float32), draws.integers(9, size=50)
    readout = Readout(torch.tensor(draws.normal(size=(9, 6))).float(), torch.zeros(9), 0.5, 0.8)
    rows = (np.r_[x, np.zeros((1, 6), np.float32), np.eye(6, dtype=np.float32)], np.array(["a"] * 57))
    settings = Restored(epochs=1, batch_size=50, width=1, learning_rate=1e-3)
    mapped = restore(readout, (x, rows[1][:50]), targets, rows, settings, 0)["restored"]
    weights = torch.eye(6, requires_grad=True)
    logits = 0.8 * (0.5 * torch.tensor(x) @ weights @ readout.weight.T / 0.8).tanh()
    torch.nn.functional.cross_entropy(logits, torch.tensor(targets)).backward()
    # Adam's first step is the sign of the gradient.
    np.testing.assert_allclose(mapped[51:] - mapped[50] - np.eye(6), -1e-3 * weights.grad.sign(), atol=1e-5)


def test_an_edit_of_the_embeddings_reaches_every_part_that_reads_them(tmp_path):
    plain, model = saved("deberta", tmp_path), LanguageModel(tmp_path)
    ids, other = model.trial(6), model.trial(6, 1)
    embeddings = model.states([other], ["0"])["0"]
    ours = model.states([ids], [ENCODING], changes={"0": lambda _: embeddings})[ENCODING]
    np.testing.assert_allclose(ours, plain.base_model(torch.tensor([other]))[0], atol=1e-5)


def test_layers_that_are_not_the_hidden_states_are_refused(tmp_path):
    saved("bert", tmp_path)
    model = LanguageModel(tmp_path)

    def shifted(_module, _args, output):
        output.hidden_states = output.hidden_states and (*output.hidden_states[:2], *output.hidden_states[1:])

    model.network.register_forward_hook(shifted)
    with pytest.raises(ProbelineError, match="layer 2 is not its own hidden state"):
        describe(model)


def test_logits_that_the_readout_does_not_give_are_refused(tmp_path):
    saved("llama", tmp_path)
    model = LanguageModel(tmp_path)
    model.network.register_forward_hook(lambda _, __, output: output.__setitem__("logits", output.logits.roll(1, -1)))
    with pytest.raises(ProbelineError, match="do not follow from its output matrix"):
        check(describe(model), None, AMNESIC)


@pytest.mark.parametrize("padding", [WORDS[-1], "<added beyond the embeddings>"])
def test_the_padding_token_may_be_the_last_or_have_no_embedding(padding, tmp_path):
    saved("llama", tmp_path / "usual")
    saved("llama", tmp_path / "odd", pad_token=padding, additional_special_tokens=["<image>"])
    describe(LanguageModel(tmp_path / "odd"))
    items = [
        {"sentence_good": "w1 w2 w3 <image>", "sentence_bad": "w1 w4"},
        {"sentence_good": " ".join(WORDS[10:40]), "sentence_bad": "w7"},
    ]
    usual, odd = (
        minimal_pairs.score(Scorer(LanguageModel(tmp_path / name)), items, ["likelihood"])["likelihood"].values
        for name in ("usual", "odd")
    )
    np.testing.assert_allclose(odd, usual, atol=1e-4)


def test_a_tokenizer_of_another_model_is_refused(tmp_path):
    network = saved("llama", tmp_path)
    network.resize_token_embeddings(50)
    network.save_pretrained(tmp_path)
    with pytest.raises(ProbelineError, match="more tokens than it has embeddings"):
        LanguageModel(tmp_path)


@pytest.mark.parametrize(
    "file,classes",
    [
        ("config.json", {"AutoModelForMaskedLM": "mine.BertForMaskedLM"}),
        ("tokenizer_config.json", {"AutoTokenizer": [None, "mine.BertTokenizer"]}),
    ],
)
def test_own_code_under_a_stock_name_is_refused(file, classes, tmp_path):
    saved("bert", tmp_path)
    rewrite(tmp_path / file, auto_map=classes)
    with pytest.raises(ProbelineError, match="trust_remote_code: true"):
        LanguageModel(tmp_path)


def test_trusted_code_is_run_even_if_it_has_no_class_with_a_head(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    monkeypatch.setattr(transformers.AutoModel, "register", lambda *_, **__: None)
    network = saved("bert", tmp_path / "m")
    transformers.BertModel(network.config).save_pretrained(tmp_path / "m")
    (tmp_path / "m/mine.py").write_text("import transformers\nclass BertModel(transformers.BertModel):\n    mine = 1\n")
    rewrite(tmp_path / "m/config.json", auto_map={"AutoModel": "mine.BertModel"})
    assert LanguageModel(tmp_path / "m", remote_code=True).network.mine


@pytest.mark.slow
def test_no_kernel_is_looked_for(tmp_path):
    pytest.importorskip("kernels")
    saved("llama", tmp_path)
    rewrite(tmp_path / "config.json", attn_implementation="kernels-community/flash-attn2")
    code = f"""
import kernels, pathlib
kernels.get_kernel = lambda *args, **_: print("asked for", *args)
from probeline.models.model import LanguageModel
import transformers.models.gpt_neo.modeling_gpt_neo
LanguageModel(pathlib.Path({str(tmp_path)!r}))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == ""


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_describing_a_model_loads_it_once_in_its_own_dtype(weights, tmp_path, monkeypatch):
    network = transformers.BertForPreTraining(saved("bert", tmp_path).config)
    network.save_pretrained(tmp_path)
    if weights.endswith(".bin"):
        (tmp_path / "model.safetensors").unlink()
        torch.save(network.state_dict(), tmp_path / weights)
    loads, load = [], model_module.load_network
    monkeypatch.setattr(model_module, "load_network", lambda *args: loads.append(args[3]) or load(*args))
    model = LanguageModel(tmp_path, "bfloat16")
    model.aligner.suffix, model.window = [2], 50
    manifest = describe(model)
    assert manifest["next_sentence"] and manifest["linear_head"] and loads == ["bfloat16"]


def test_the_digest_is_of_the_weights_and_not_of_their_files(tmp_path):
    def digest(name, change=0, **options):
        body = saved("bert", tmp_path / name).bert  # each load draws the head at random
        body.encoder.layer[1].output.dense.bias[0] += change
        (tmp_path / name / "model.safetensors").unlink()
        body.save_pretrained(tmp_path / name, **options)
        torch.manual_seed(len(name))
        return describe(LanguageModel(tmp_path / name))["weights_digest"]

    assert digest("whole") == digest("in shards", max_shard_size="30KB") != digest("changed", 0.01)
