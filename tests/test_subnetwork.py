"""Subnetwork probing: masked passes against plain ones with zeroed weights, and a search for planted heads."""

from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
import transformers as hub
from builders import annotation, sample, sentence, value
from pretend_gpu import pretend_gpu
from pydantic import ValidationError
from test_measures import frame

from probeline.corpus.concept import Concept
from probeline.errors import ProbelineError
from probeline.kinds.probe.steps.measure import take
from probeline.kinds.shared.cell import Cell
from probeline.measures.model_trial import ModelTrial
from probeline.measures.subnetwork import subnetworks
from probeline.measures.subnetwork_settings import Subnetwork
from probeline.models.extraction import Extraction
from probeline.models.live_rows import LiveRows
from probeline.models.masks import gated, open_share, tilings_of
from probeline.models.model import LanguageModel
from probeline.models.row_settings import RowSettings
from probeline.probes.descent import seeded
from probeline.probes.mask_search import chance_open, drawn_gates
from probeline.store.dump import Dump, write_dump
from probeline.store.rows import Rows
from probeline.store.spans import SpanRows

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "blue", "cat", "dog", *"abcdefgh"]
SIZE = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "initializer_range": 0.2}
WIDE = SIZE | {"intermediate_size": 20}
T5 = {"d_model": 24, "num_layers": 2, "num_heads": 3, "d_kv": 4, "d_ff": 20}
# Each architecture with its blocks and its attention's output matrix.
BUILDS = {
    "BertForMaskedLM": (WIDE, "bert.encoder.layer", "attention.output.dense"),
    "GPT2LMHeadModel": (SIZE, "transformer.h", "attn.c_proj"),
    "LlamaForCausalLM": (WIDE, "model.layers", "self_attn.o_proj"),
    "T5EncoderModel": (T5, "encoder.block", "layer.0.SelfAttention.o"),
}


def network_of(architecture, **size):
    torch.manual_seed(0)
    build = getattr(hub, architecture)
    return build(build.config_class(vocab_size=len(WORDS), **size)).eval().requires_grad_(False)


def saved(network, folder):
    network.save_pretrained(folder)
    hub.BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)}).save_pretrained(folder)
    return folder


def rows_of(folder, model, corpus, settings, concept, kind=Rows, split="dev"):
    extraction = Extraction(model, [text for text, _ in corpus], settings)
    info = {"text": "t", "rows": settings.rows, "lowercases": True}
    write_dump(folder, extraction.index, extraction.shards(["2"]), "float32", info)
    about = {"split": split, "structure": [getattr(labels, "structure", None) for _, labels in corpus]}
    return extraction, kind.join(Dump(folder), annotation(corpus) | about, concept)


@pytest.mark.parametrize("architecture", BUILDS)
def test_a_masked_pass_is_a_plain_pass_with_zeroed_weights_and_leaves_the_model_as_it_was(architecture, tmp_path):
    size, blocks, output = BUILDS[architecture]
    network = network_of(architecture, **size)
    model = LanguageModel(saved(network, tmp_path))
    texts = ["a red cat b", "dog c", "d e blue f g"]
    extraction = Extraction(model, list(map(sentence, texts)), RowSettings("word", "first"))
    live = LiveRows(model, extraction, np.arange(11)[:, None, None] + np.arange(2), "2")
    before, head_width = live.whole(), size.get("d_kv", 8)
    for mask in ("heads", "matrices", "columns", "weights", 7, 120):
        plain, tilings = deepcopy(network), tilings_of(model, 2, mask)
        gates = [(torch.rand(tiling.grid) < 0.7).float() for tiling in tilings]
        gates[-1][0, 0] = 0
        matrices = [
            weights.T if architecture.startswith("GPT2") else weights
            for name, weights in plain.get_submodule(blocks).named_parameters()
            if (name.endswith(f"{output}.weight") if mask == "heads" else weights.ndim == 2 and "relative" not in name)
        ]
        for matrix, values in zip(matrices, gates, strict=True):
            high, wide = matrix.shape
            tiles = {"heads": (high, head_width), "matrices": (high, wide), "columns": (high, 1), "weights": (1, 1)}
            down, across = (tiles | {7: (7, 1), 120: (high, 120 // high)})[mask]
            matrix *= values[np.arange(high) // down][:, np.arange(wide) // across]
        outputs = []
        plain.get_submodule(blocks)[-1].register_forward_hook(lambda _, __, out, keep=outputs.append: keep(out))
        for text in texts:
            plain(model.tokenizer(text, return_tensors="pt")["input_ids"])
        expected = torch.cat([(out[0] if isinstance(out, tuple) else out)[0, 1:-1] for out in outputs])
        with gated(tilings, gates):
            torch.testing.assert_close(live.whole(), expected, atol=1e-4, rtol=1e-4)
        assert not torch.allclose(expected, before, atol=1e-2)
        kept = torch.cat([matrix.flatten() for matrix in matrices]).ne(0).float().mean()
        assert float(open_share(tilings, gates)) == pytest.approx(float(kept))
    with pytest.raises(KeyError), gated(tilings, gates):
        raise KeyError
    assert live.whole().equal(before)


@pytest.mark.parametrize(
    "settings,kind,concept",
    [
        (RowSettings("word", "mean"), Rows, Concept("feats.Number")),
        (RowSettings("piece", view="masked", max_masked_rows=20), Rows, Concept("upos")),
        (RowSettings("sentence", "max"), Rows, Concept("upos")),
        (RowSettings("word", "last"), SpanRows, Concept("deprel", rows="pair")),
    ],
)
def test_live_rows_are_the_stored_ones(settings, kind, concept, model_of, tmp_path):
    model, corpus = model_of("bert"), sample("dev")[:6]
    long = ["unaffable", "goats"] * 20  # beyond the window
    corpus += [(sentence(" ".join(long)), {"upos": long, "feats.Number": long})] * (kind is Rows)
    extraction, rows = rows_of(tmp_path / "dump", model, corpus, settings, concept, kind)
    live = LiveRows.of(model, extraction, rows, "2")
    np.testing.assert_allclose(live.whole(), rows.read("2"), atol=1e-4)
    np.testing.assert_allclose(live.compute(some := live.rows_in([3, 0])), rows.read("2")[some], atol=1e-4)
    with pytest.raises(ProbelineError, match="other rows"):
        LiveRows.of(model, Extraction(model, [text for text, _ in corpus[1:]], settings), rows, "2")


def test_gates_are_drawn_from_the_hard_concrete_distribution():
    logits = torch.tensor([-2.0, 0.0, 1.5])
    with seeded(0):
        gates = drawn_gates(logits.expand(40_000, 3))
    concrete = torch.distributions.RelaxedBernoulli(torch.tensor(2 / 3), logits=logits).sample((40_000,))
    expected = (1.2 * concrete - 0.1).clamp(0, 1)
    for level in (0, 0.3, 0.7, 0.9999):
        np.testing.assert_allclose((gates > level).float().mean(0), (expected > level).float().mean(0), atol=0.02)
    np.testing.assert_allclose(chance_open(logits), (gates > 0).float().mean(0), atol=0.01)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A BERT in which only head 2 of block 1 can move the colour to another token, and head 3 of block 2 the animal.

    Each cue is the sign of two units of the stream, which nothing else reads or writes. A norm cannot see that sign.
    """
    network = network_of("BertForMaskedLM", **WIDE)
    embeddings, blocks = network.bert.embeddings, network.bert.encoder.layer
    for table in (embeddings.word_embeddings, embeddings.position_embeddings, embeddings.token_type_embeddings):
        table.weight[:, :4] = 0
    for block in blocks:
        attention = block.attention.self
        for reader in (attention.query, attention.key, attention.value, block.intermediate.dense):
            reader.weight[:, :4] = 0
        for writer in (block.attention.output.dense, block.output.dense):
            writer.weight[:4] = 0
    for block, head, word, unit in ((0, 1, WORDS.index("red"), 0), (1, 2, WORDS.index("cat"), 2)):
        table, attention = embeddings.word_embeddings.weight, blocks[block].attention.self
        table[word : word + 2] = 0
        table[word : word + 2, unit : unit + 2] = torch.tensor([[1.0, -1], [-1, 1]])
        attention.query.weight[8 * head : 8 * head + 8] = attention.value.weight[8 * head : 8 * head + 8] = 0
        attention.value.weight[8 * head : 8 * head + 8, unit : unit + 2] = torch.tensor([1.0, -1])
    return saved(network, tmp_path_factory.mktemp("planted"))


def cued(count, seed, label):
    random = np.random.default_rng(seed)
    for _ in range(count):
        cues = random.choice(["red", "blue"]), random.choice(["cat", "dog"])
        words = random.permutation([*cues, *random.choice(WORDS[-8:], 2)])
        yield sentence(" ".join(words)), {"p": [label(*cues)] * 4}


def measured(model, folder, label, scored_label=None, **settings):
    corpora = {
        role: list(cued(100, seed, (role == "scored" and scored_label) or label))
        for seed, role in enumerate(("train", "dev", "scored"))
    }
    read = RowSettings("sentence", "cls")
    trial = ModelTrial(
        {
            role: rows_of(folder / role, model, part, read, Concept("p"), split=role)[1]
            for role, part in corpora.items()
        },
        model=model,
        device=str(model.device),
        texts={role: [text for text, _ in part] for role, part in corpora.items()},
        row_settings=dict.fromkeys(corpora, read),
    )
    arguments = Subnetwork(batch_size=5, **settings).arguments
    take(cell := Cell({}, 0), partial(subnetworks, **arguments), trial, ["2"], "probe")
    return frame(cell), cell.notes


def test_the_search_keeps_the_planted_heads_and_closes_the_others(planted, tmp_path):
    table, notes = measured(LanguageModel(planted), tmp_path, "{} {}".format, masks="heads")
    heads = table[(table.metric == "kept") & (table.group != "all")]
    kept = {*heads.group[heads.value > 0]}
    assert len(heads) == 6 and kept >= {"1.attn.2", "2.attn.3"}
    assert len(kept) <= 3  # some seeds end with one idle head open
    assert value(table, metric="kept", step="6") == pytest.approx(100 * len(kept) / 6)
    assert value(table, metric="subnetwork_accuracy", step="6") == 100 and value(table, condition="majority") < 40
    assert value(table, metric="converged", step="6") and not notes


def test_a_short_search_is_noted_and_is_the_same_on_a_gpu_and_for_any_scored_labels(planted, tmp_path):
    settings = {"masks": ["columns", 10**6, "matrices"], "max_epochs": 1}
    table, notes = measured(LanguageModel(planted), tmp_path / "cpu", "{0}".format, **settings)
    assert not value(table, metric="converged", step="12") and "2 fits (probe) did not converge" in " ".join(notes)
    assert "'matrices' is left out" in " ".join(notes)
    with pretend_gpu():
        model, swapped = LanguageModel(planted, device="cuda"), lambda colour, _: "red" if colour == "blue" else "blue"
        other, _ = measured(model, tmp_path / "gpu", "{0}".format, swapped, masks="columns", max_epochs=1)
    ours, theirs = (
        rows[rows.metric.isin(["kept", "search_loss"]) & (rows.step == "280")].value for rows in (table, other)
    )
    assert len(ours) > 4
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)
    assert sum(value(rows, metric="subnetwork_accuracy", step="280") for rows in (table, other)) == pytest.approx(100)


def test_what_cannot_be_masked_is_refused(tmp_path):
    with pytest.raises(ValidationError, match="Did you mean 'heads'"):
        Subnetwork(masks="head")
    manifest = {"depth": 2, "sites": {"1.attn.*": [3, 8]}}
    Subnetwork().require_model(manifest, ["1"])
    for layer, message in (("0", "from 1 to 2"), ("1.mlp", "whole block"), ("head", "whole"), ("2", "Remove `heads`")):
        with pytest.raises(ProbelineError, match=message):
            Subnetwork().require_model(manifest, [layer])
    with pytest.raises(ProbelineError, match="float16"):
        Subnetwork().require_model(manifest | {"dtype": "float16"}, ["1"])
    folder = saved(network_of("MixtralForCausalLM", **WIDE, num_key_value_heads=3, num_local_experts=2), tmp_path)
    experts = LanguageModel(folder)
    assert [tiling.grid for tiling in tilings_of(experts, 2, "heads")] == [(1, 3)] * 2
    with pytest.raises(ProbelineError, match="no plain matrix"):
        tilings_of(experts, 2, "weights")
