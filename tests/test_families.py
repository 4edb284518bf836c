"""One test for every model family: each real architecture and tokenizer, with few random weights.

With PROBELINE_REAL_WEIGHTS=1 it runs on the published checkpoints instead, which are 5 GB.
"""

import os
import shutil

import numpy as np
import pytest
import torch
import transformers as hub
from builders import sentence
from safetensors.torch import load_file, save_file

from probeline.erasers.edit import Edit
from probeline.errors import ProbelineError
from probeline.models.extraction import Extraction
from probeline.models.fetch import fetch
from probeline.models.manifest import describe
from probeline.models.model import LanguageModel
from probeline.models.passes import Condition, collect
from probeline.models.row_settings import RowSettings

_SIZE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "initializer_range": 0.1}
_WIDE, _DISTIL = _SIZE | {"intermediate_size": 64}, _SIZE | {"hidden_dim": 64}
_T5 = {"d_model": 32, "num_layers": 3, "num_heads": 2, "d_kv": 16, "d_ff": 64}
_BART = {"d_model": 32, "encoder_layers": 3, "decoder_layers": 3, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
_SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
FAMILIES = {
    "bert": ("google-bert/bert-base-uncased", "BertForMaskedLM", "bert.encoder.layer", _WIDE),
    "distilbert": (
        "distilbert/distilbert-base-uncased",
        "DistilBertForMaskedLM",
        "distilbert.transformer.layer",
        _DISTIL,
    ),
    "roberta": ("FacebookAI/roberta-base", "RobertaForMaskedLM", "roberta.encoder.layer", _WIDE),
    "xlmr": ("FacebookAI/xlm-roberta-base", "XLMRobertaForMaskedLM", "roberta.encoder.layer", _WIDE),
    "modernbert": ("answerdotai/ModernBERT-base", "ModernBertForMaskedLM", "model.layers", _WIDE),
    "gpt2": ("openai-community/gpt2", "GPT2LMHeadModel", "transformer.h", _SIZE),
    "pythia": ("EleutherAI/pythia-70m", "GPTNeoXForCausalLM", "gpt_neox.layers", _WIDE),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M", "LlamaForCausalLM", "model.layers", _WIDE),
    "t5": ("google-t5/t5-small", "T5ForConditionalGeneration", "encoder.block", _T5),
    "classifier": (_SST2, "DistilBertForSequenceClassification", "distilbert.transformer.layer", _DISTIL),
    "tagger": ("dslim/bert-base-NER", "BertForTokenClassification", "bert.encoder.layer", _WIDE),
    "electra": (None, "ElectraForMaskedLM", "electra.encoder.layer", _WIDE | {"embedding_size": 32}),
    "opt": (None, "OPTForCausalLM", "model.decoder.layers", _SIZE | {"ffn_dim": 64, "word_embed_proj_dim": 32}),
    "bart": (None, "BartForConditionalGeneration", "model.encoder.layers", _BART),
}
TEXTS = [
    "Her 21st birthday party",
    "We feed the goat",
    "A bell rang",
    "Yes",
    "Unaffable zookeepers overfeed them , alas .",
]


def saved(name, folder):
    source, architecture, _, size = FAMILIES[name]
    if source and os.environ.get("PROBELINE_REAL_WEIGHTS"):
        return fetch(source)
    tokenizer, build = hub.AutoTokenizer.from_pretrained(source or FAMILIES["roberta"][0]), getattr(hub, architecture)
    torch.manual_seed(0)
    network = build(build.config_class(vocab_size=len(tokenizer), **size))
    for weights in (one for one in network.parameters() if one.ndim == 1):  # a default norm would hide a missed one
        weights.data += 0.2 * torch.randn_like(weights)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def close(ours, theirs, share=3e-4):
    np.testing.assert_allclose(ours, theirs, atol=share * np.abs(np.asarray(theirs)).max())


@pytest.mark.parametrize("name", FAMILIES)
@torch.no_grad()
@pytest.mark.slow
def test_alignment_batches_the_plain_loop_and_the_identity_edit(name, tmp_path):
    folder, (_, architecture, blocks, _) = saved(name, tmp_path), FAMILIES[name]
    model, tokenizer = LanguageModel(folder), hub.AutoTokenizer.from_pretrained(folder)
    plain = getattr(hub, architecture).from_pretrained(folder, dtype=torch.float32, attn_implementation="eager").eval()
    manifest, last = describe(model), []
    assert manifest["head"] == manifest["linear_head"] == (name != "tagger")
    assert manifest["depth"] == len(plain.get_submodule(blocks)) and model.shortcuts.resumes(1)
    plain.get_submodule(blocks)[-1].register_forward_hook(
        lambda _, __, out: last.append(out[0] if type(out) is tuple else out)
    )
    run = plain.get_encoder() if name in ("t5", "bart") else plain

    extraction = Extraction(model, list(map(sentence, TEXTS)), RowSettings("word", "mean"))
    layers, expected = [str(layer) for layer in range(manifest["depth"] + 1)], []
    for text, pieces in zip(TEXTS, extraction.pieces, strict=True):
        spelled = [tokenizer.decode([pieces.ids[piece] for piece in own]).replace(" ", "") for own in pieces.of_word]
        assert [word.lower() for word in spelled] == text.lower().split()
        encoded = tokenizer(text, return_tensors="pt", return_special_tokens_mask=True)
        content = encoded["special_tokens_mask"][0] == 0
        assert encoded["input_ids"][0][content].tolist() == pieces.ids
        output = run(encoded["input_ids"], output_hidden_states=True)
        states = torch.cat([*output.hidden_states[:-1], last[-1]])[:, content]
        expected += [states[:, own].mean(1) for own in pieces.of_word]

    for budget in (1, 4096):  # each sentence alone, and all in one padded batch
        (shard,) = extraction.shards(layers, budget)
        for layer in layers:
            close(shard[layer], torch.stack(expected)[:, int(layer)])

    if name in ("bert", "distilbert", "roberta", "xlmr", "electra", "gpt2", "pythia", "smollm2"):
        assert model.shortcuts.packs(64) and bool(model.shortcuts.narrow(1, 64)) == (name != "gpt2")
    first = extraction.passes([0, len(TEXTS[0].split())])  # two words of two sentences: the last block skips the rest
    few = collect(model, first, [Condition({}, model.layers)])[0]
    all_words = collect(model, extraction.passes(range(len(extraction.rows))), [Condition({}, model.layers)])[0]
    for layer in model.layers:
        close(few[layer], all_words[layer][[0, len(TEXTS[0].split())]])

    identity = Edit.projection(np.zeros((manifest["width"], 0), np.float32), np.ones(manifest["width"], np.float32))
    for layer in (layers[0], layers[1], layers[-1], "head") if manifest["head"] and run is plain else ():
        heads = []
        model.read(
            encoded["input_ids"].tolist(), ["head"], lambda _, x, to=heads: to.append(x), {layer: identity.apply}
        )
        logits = model.output(heads[0].clone())
        close(logits[:, 0] if model.classes else logits, output.logits)


@pytest.mark.parametrize(
    "name,lost",
    [
        ("t5", "encoder.block.1.layer.1"),
        ("bart", "encoder.layers.1.fc"),
        ("classifier", "classifier"),
        ("bert", "cls."),
    ],
)
def test_weights_that_a_checkpoint_lacks_are_an_error(name, lost, tmp_path):
    file = shutil.copytree(saved(name, tmp_path / "whole"), tmp_path / "cut") / "model.safetensors"
    save_file({key: value.clone() for key, value in load_file(file).items() if lost not in key}, file.with_name("new"))
    file.with_name("new").replace(file)
    with pytest.raises(ProbelineError, match=f"lacks .* such as .*{lost}"):
        LanguageModel(file.parent)


@pytest.mark.slow
def test_no_word_of_the_czech_treebank_is_lost(mirror, model_of):
    from samples import corpus_of

    files = sorted(mirror.glob("**/cs_cltt-ud-*.conllu"))
    sentences = [one for file in files for one, _ in corpus_of(file)]
    counts = Extraction(model := model_of("xlmr"), sentences, RowSettings("word", "mean")).counts
    assert counts["rows"] == counts["words"] == 13894 + 10710 + 11409
    longest = max(sentences, key=lambda one: len(one.words))
    (shard,) = Extraction(model, [longest], RowSettings("word", "mean")).shards(["3"])
    distinct = {*map(tuple, model.aligner.align(longest).of_word)}  # two marks in a row can share one piece
    assert len(np.unique(shard["3"], axis=0)) == len(distinct) > 520 and len(shard["3"]) == 523
