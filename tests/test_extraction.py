"""Dumps against a plain, hooked, one-sentence transformers loop."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import torch
import transformers
from builders import sample, sentence
from hypothesis import given
from hypothesis import strategies as st

from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.files import remove
from probeline.models.batching import batches, window_start
from probeline.models.extraction import Extraction
from probeline.models.model import LanguageModel
from probeline.models.row_settings import RowSettings
from probeline.store.dump import Dump, write_dump

SENTENCES = [Sentence.from_words(one.words) for one, _ in sample("dev") if len(one.words) < 20][:14]
LAYERS = ["0", "1", "2", "3", "head"]
MODULES = {
    "bert": ("bert.embeddings", "bert.encoder.layer", "cls.predictions.transform"),
    "roberta": ("roberta.embeddings", "roberta.encoder.layer", "lm_head.layer_norm"),
    "xlmr": ("roberta.embeddings", "roberta.encoder.layer", "lm_head.layer_norm"),
    "gpt2": ("transformer.drop", "transformer.h", "transformer.ln_f"),
    "llama": ("model.embed_tokens", "model.layers", "model.norm"),
}


@cache
class Plain:
    """The oracle: it finds modules by name, and tokenises each word on its own."""

    def __init__(self, family, folder):
        self.causal, self.spaced = family in ("gpt2", "llama"), family in ("gpt2", "roberta")
        loader = transformers.AutoModelForCausalLM if self.causal else transformers.AutoModelForMaskedLM
        self.network = loader.from_pretrained(folder, attn_implementation="eager").eval()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.start = int(family != "gpt2")
        self.states = {}
        embeddings, blocks, head = MODULES[family]
        for layer, name in zip(LAYERS, [embeddings, *(f"{blocks}.{k}" for k in range(3)), head], strict=True):
            self.network.get_submodule(name).register_forward_hook(
                lambda _, __, out, layer=layer: self.states.update({layer: (out[0] if type(out) is tuple else out)[0]})
            )

    def encode(self, words):
        """The ids, and each word's positions among them."""
        ids, positions, place = self.tokenizer(" ".join(words))["input_ids"], [], self.start
        for number, word in enumerate(words):
            own = self.tokenizer(" " * (self.spaced and number > 0) + word, add_special_tokens=False)["input_ids"]
            assert ids[place : place + len(own)] == own
            positions.append(list(range(place, place := place + len(own))))
        return ids, positions

    @torch.no_grad()
    def forward(self, ids):
        logits = self.network(torch.tensor([ids])).logits[0]
        return np.stack([self.states[layer].numpy() for layer in LAYERS], 1), logits


def dumped(model, sentences, settings, folder, **options):
    extraction = Extraction(model, sentences, settings)
    remove(folder / "dump")
    write_dump(folder / "dump", extraction.index, extraction.shards(LAYERS, **options), "float32", {})
    dump = Dump(folder / "dump")
    return dump, np.stack([dump.read(layer) for layer in LAYERS], 1)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-4 * np.abs(theirs).max())


@pytest.mark.parametrize("rows,pool", [("piece", None), ("word", "first"), ("word", "last"), ("word", "mean")])
@pytest.mark.slow
def test_a_dump_equals_the_plain_loop(family, rows, pool, model_of, folder_of, tmp_path):
    plain, expected, index = Plain(family, folder_of(family)), [], []
    for number, one in enumerate(SENTENCES):
        ids, positions = plain.encode(one.words)
        states, _ = plain.forward(ids)
        for word, own in enumerate(positions):
            real = [place for place in own if plain.tokenizer.convert_ids_to_tokens(ids[place]) not in ("▁", "Ġ")]
            groups = {None: [[place] for place in own], "first": [real[:1]], "last": [real[-1:]], "mean": [real]}[pool]
            expected += [states[group].mean(0) for group in groups]
            index += [(number, word, ids[group[0]]) for group in groups]
    dump, ours = dumped(model_of(family), SENTENCES, RowSettings(rows, pool), tmp_path, shard_bytes=40_000)
    assert len(dump.info["shards"]) > 1
    assert list(zip(dump.sentence, dump.word, dump.token, strict=True)) == index
    assert_close(ours, np.stack(expected))


@pytest.mark.parametrize("name", ["bert", "roberta", "xlmr"])
def test_the_masked_view_equals_one_mask_a_pass(name, model_of, folder_of, tmp_path):
    plain, expected, targets = Plain(name, folder_of(name)), [], []
    for one in SENTENCES[:3]:
        ids, _ = plain.encode(one.words)
        for place in range(1, len(ids) - 1):
            expected.append(plain.forward([*ids[:place], plain.tokenizer.mask_token_id, *ids[place + 1 :]])[0][place])
            targets.append(ids[place])
    dump, ours = dumped(model_of(name), SENTENCES[:3], RowSettings(view="masked"), tmp_path)
    assert list(dump.target) == targets
    assert_close(ours, np.stack(expected))


def test_a_capped_masked_view_is_a_seeded_subset(model_of, tmp_path):
    _, whole = dumped(model_of("bert"), SENTENCES[:4], RowSettings(view="masked"), tmp_path)

    def subset(seed):
        settings = RowSettings(view="masked", max_masked_rows=12, seed=seed)
        _, rows = dumped(model_of("bert"), SENTENCES[:4], settings, tmp_path)
        distances = np.abs(rows[:, None] - whole).max(axis=(2, 3))
        assert len(rows) == 12 and distances.min(1).max() < 1e-3
        return list(distances.argmin(1))

    assert subset(0) == subset(0) != subset(1)


def test_the_output_matrix_on_head_rows_gives_the_logits(family, model_of, folder_of, tmp_path):
    plain, model = Plain(family, folder_of(family)), model_of(family)
    ids, positions = plain.encode(SENTENCES[0].words)
    content = slice(positions[0][0], positions[-1][-1] + 1)
    dump, _ = dumped(model, SENTENCES[:1], RowSettings(), tmp_path)
    assert_close(model.output(torch.tensor(dump.read("head"))).numpy(), plain.forward(ids)[1][content].numpy())
    assert list(dump.target) == ([*ids[content][1:], -1] if plain.causal else ids[content])


@pytest.mark.parametrize("packs", [True, False])
@pytest.mark.slow
def test_batches_of_one_and_of_eight_agree_even_if_the_tokenizer_pads_left(family, packs, folder_of, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder_of(family), padding_side="left")
    tokenizer.save_pretrained(tmp_path / "left")
    for file in ("config.json", "model.safetensors"):
        (tmp_path / "left" / file).symlink_to(folder_of(family) / file)
    model, sizes = LanguageModel(tmp_path / "left"), []
    assert model.shortcuts.packs(64)
    model.shortcuts.packs = lambda _: packs
    model.blocks[0].register_forward_hook(
        lambda _, __, out: sizes.append((out[0] if type(out) is tuple else out).shape)
    )
    _, alone = dumped(model, SENTENCES[:8], RowSettings(), tmp_path, batch_tokens=1)
    _, together = dumped(model, SENTENCES[:8], RowSettings(), tmp_path, batch_tokens=100_000)
    lengths = [size[1] for size in sizes[:8]]
    assert [size[:2] for size in sizes[8:]] == [(1, sum(lengths)) if packs else (8, max(lengths))]
    assert_close(together, alone)


def test_no_logits_and_no_layers_above_the_last_one_read_are_computed(folder_of):
    model, ran = LanguageModel(folder_of("bert")), []
    model.output.register_forward_hook(lambda *_: ran.append("logits"))
    model.blocks[2].register_forward_hook(lambda *_: ran.append("block 3"))
    extraction = Extraction(model, SENTENCES[:1], RowSettings())
    list(extraction.shards(["0", "2"]))
    assert ran == []
    list(extraction.shards(LAYERS))
    assert ran == ["block 3"]


@pytest.mark.parametrize("layers", [["1", "2"], LAYERS])
def test_the_last_block_is_computed_for_the_masked_position_alone(layers, model_of, monkeypatch):
    model, linear, rows = model_of("bert"), torch.nn.functional.linear, {}
    extraction = Extraction(model, SENTENCES[:3], RowSettings(view="masked"))
    with monkeypatch.context() as patch:
        patch.setattr(model.shortcuts, "narrow", lambda *_: ())
        (whole,) = extraction.shards(layers, 100_000)
    assert model.shortcuts.narrow(model.block_of(layers[-1]), 64)
    monkeypatch.setattr(
        "torch.nn.functional.linear", lambda x, w, b: rows.update({w: x[..., 0].numel()}) or linear(x, w, b)
    )
    (ours,) = extraction.shards(layers, 100_000)
    block = model.blocks[model.block_of(layers[-1]) - 1]
    assert rows[block.intermediate.dense.weight] == len(extraction.rows) < rows[block.attention.self.key.weight]
    for layer in layers:
        np.testing.assert_allclose(ours[layer], whole[layer], atol=1e-4)


def test_a_model_that_chunks_its_feed_forward_part_is_read_alike(folder_of, model_of, tmp_path):
    config = shutil.copytree(folder_of("bert"), tmp_path / "m") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chunk_size_feed_forward": 1}))
    models = LanguageModel(config.parent), model_of("bert")
    ours, plain = (next(Extraction(one, SENTENCES[:2], RowSettings(view="masked")).shards(["3"])) for one in models)
    np.testing.assert_allclose(ours["3"], plain["3"], atol=1e-4)


def test_a_long_sentence_is_read_from_overlapping_windows(family, model_of, folder_of, tmp_path):
    plain, model = Plain(family, folder_of(family)), model_of(family)
    long = sentence(" ".join(word for one in SENTENCES for word in one.words))
    ids, positions = plain.encode(long.words)
    first, end = positions[0][0], positions[-1][-1] + 1
    assert end > 2 * model.window
    dump, ours = dumped(model, [long], RowSettings(), tmp_path)
    assert list(dump.token) == ids[first:end]
    assert_close(ours[:9], plain.forward(ids[: first + model.window] + ids[end:])[0][first : first + 9])
    assert_close(ours[-1], plain.forward(ids[:first] + ids[end - model.window :])[0][first + model.window - 1])


def test_max_tokens_keeps_whole_sentences_in_order(model_of):
    sentences = [sentence("we feed the goat"), sentence("a bell rang"), sentence("the old dog ran"), sentence("yes")]
    assert (
        list(Extraction(model_of("bert"), sentences, RowSettings(max_tokens=9)).index["sentence"]) == [0] * 4 + [1] * 3
    )
    with pytest.raises(ProbelineError, match="max_tokens"):
        Extraction(model_of("bert"), sentences, RowSettings(max_tokens=2))


@given(st.integers(1, 200), st.integers(4, 50), st.booleans())
def test_windows_hold_their_piece_with_context(length, window, causal):
    for piece in range(length):
        start = window_start(piece, length, window, causal)
        assert 0 <= start <= piece < start + window
        assert piece - start >= min(piece, window // (2 if causal else 4) - 1)


@given(st.lists(st.integers(1, 80), max_size=60), st.integers(1, 600), st.booleans())
def test_batches_hold_every_sequence_once_within_the_budget(lengths, budget, packed):
    groups = list(batches(lengths, budget, packed))
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    for own in ([lengths[index] for index in group] for group in groups if len(group) > 1):
        assert sum(own) <= budget and len(own) * max(own) <= budget * (1 + packed)
