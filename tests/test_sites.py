"""Sites within blocks and in a decoder, against plain hooks. PROBELINE_REAL_WEIGHTS=1 runs the real checkpoints."""

import os

import numpy as np
import pytest
import test_verification
import torch
import transformers as hub
from builders import sentence
from test_families import FAMILIES, TEXTS, close, saved

from probeline.behaviours.diagnostics import minimal_pairs
from probeline.errors import ProbelineError
from probeline.models.config import Recipe
from probeline.models.extraction import Extraction
from probeline.models.intervention import Placement
from probeline.models.manifest import describe
from probeline.models.model import LanguageModel
from probeline.models.passes import Condition, collect
from probeline.models.row_settings import RowSettings
from probeline.models.scoring import Scorer
from probeline.models.training.checkpoints import Checkpoints
from probeline.models.training.fine_tuning import fine_tune
from probeline.sites import Site, names_within, resolve_layers

# The attention's output matrix, the whole attention, the MLP's output matrix, and the whole MLP.
MODULES = {
    "bert": ("attention.output.dense", "attention.output.dropout", "output.dense", "output.dropout"),
    "gpt2": ("attn.c_proj", "attn", "mlp.c_proj", "mlp"),
    "pythia": ("attention.dense", "attention", "mlp.dense_4h_to_h", "mlp"),
    "smollm2": ("self_attn.o_proj", "self_attn", "mlp.down_proj", "mlp"),
    "t5": ("layer.0.SelfAttention.o", "layer.0.SelfAttention", "layer.1.DenseReluDense.wo", "layer.1.DenseReluDense"),
}
SHAPE = {"depth": 2, "sites": {f"{n}.{part}": [3, 8] for n in (1, 2) for part in ("attn.*", "attn", "mlp")}}


def first(output):
    return output[0] if isinstance(output, tuple) else output


def plain_run(plain, ids):
    return plain(
        input_ids=ids,
        **(
            {"decoder_input_ids": ids.roll(1, 1).index_fill(1, torch.tensor(0), 0)}
            if plain.config.is_encoder_decoder
            else {}
        ),
    )


def stacks_of(name, plain):
    yield "", plain.get_submodule(FAMILIES[name][2]), MODULES[name]
    if name == "t5":
        yield "decoder.", plain.decoder.block, [path.replace("layer.1", "layer.2") for path in MODULES[name]]


def hooked(name, plain, heads):
    """A dict that each pass of `plain` fills with every site."""
    seen = {}
    for stack, blocks, paths in stacks_of(name, plain):
        for number, block in enumerate(blocks, 1):
            at, (matrix, attention, down, mlp) = f"{stack}{number}", map(block.get_submodule, paths)
            for module, site in ((attention, f"{at}.attn"), (mlp, f"{at}.mlp"), (block, at)):
                module.register_forward_hook(lambda _, __, out, site=site: seen.update({site: first(out).clone()}))
            down.register_forward_pre_hook(lambda _, given, at=at: seen.update({f"{at}.neurons": given[0]}))
            matrix.register_forward_pre_hook(
                lambda _, given, at=at: seen.update(
                    {f"{at}.attn.{n}": x for n, x in enumerate(given[0].chunk(heads, -1), 1)}
                )
            )
    return seen


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.slow
@torch.no_grad()
def test_every_site_is_a_plain_hooks_and_edits_act_there(name, tmp_path):
    model = LanguageModel(folder := saved(name, tmp_path))
    plain = getattr(hub, FAMILIES[name][1]).from_pretrained(folder, dtype=torch.float32).eval()
    heads, manifest = plain.config.num_attention_heads, describe(model)
    stacks = [stack for stack, *_ in stacks_of(name, plain)]
    wanted = [f"{stack}all{part}" for stack in stacks for part in ("", ".attn", ".attn.*", ".mlp", ".neurons")]
    sites = [site for site in resolve_layers(wanted, manifest) if Site.parse(site).block]
    assert len(sites) == len(stacks) * manifest["depth"] * (4 + heads)
    seen, expected = hooked(name, plain, heads), {site: [] for site in sites}
    extraction = Extraction(model, list(map(sentence, TEXTS)), RowSettings())
    for text, pieces in zip(TEXTS, extraction.pieces, strict=True):
        logits = plain_run(plain, ids := model.tokenizer(text, return_tensors="pt")["input_ids"]).logits
        content = slice(len(model.aligner.prefix), len(model.aligner.prefix) + len(pieces.ids))
        for site in sites:
            expected[site].append(seen[site][0, content])
    (rows,) = extraction.shards(sites)
    few = collect(model, extraction.passes([1, 7]), [Condition({}, sites)] * 2)[1]  # with every shortcut
    (alone,) = extraction.shards(sites, 1)
    # The real Pythia's attention logits are so large that float32 is 0.6% off float64, and a batch rounds otherwise.
    share = 1e-2 if name == "pythia" and os.environ.get("PROBELINE_REAL_WEIGHTS") else 3e-4
    for site in sites:
        close(alone[site], torch.cat(expected[site]))
        close(rows[site], torch.cat(expected[site]), share)
        close(few[site], torch.cat(expected[site])[[1, 7]], share)

    last = extraction.passes(range(len(extraction.rows) - len(pieces.ids), len(extraction.rows)))
    for stack, blocks, paths in stacks_of(name, plain):
        matrix = blocks[1].get_submodule(paths[0])
        weight = matrix.weight if name == "gpt2" else matrix.weight.T
        total = sum(rows[f"{stack}2.attn.{n}"] @ part.numpy() for n, part in enumerate(weight.chunk(heads), 1))
        close(total + (0 if matrix.bias is None else matrix.bias.numpy()), rows[f"{stack}2.attn"])

        def halved(x, columns=slice(None)):
            x = x.clone()
            x[:, content, columns] *= 0.5
            return x

        width = len(weight) // heads
        hooks = {
            "attn.2": (matrix.register_forward_pre_hook, lambda _, given, w=width: halved(given[0], slice(w, 2 * w))),
            "attn": (matrix.register_forward_hook, lambda _, __, out: halved(out)),
            "neurons": (blocks[1].get_submodule(paths[2]).register_forward_pre_hook, lambda _, given: halved(given[0])),
            "mlp": (blocks[1].get_submodule(paths[3]).register_forward_hook, lambda _, __, out: halved(out)),
        }
        edits = [
            Placement(model).of({f"{stack}2.{part}": edit}) for part in hooks for edit in (torch.clone, lambda x: x / 2)
        ]
        found = iter(collect(model, last, [Condition(changes, ["head"]) for changes in edits]))
        for register, hook in hooks.values():
            close(model.readout.logits(torch.tensor(next(found)["head"])), logits[0, content])
            with register(hook):
                edited = plain_run(plain, ids).logits[0, content]
            close(model.readout.logits(torch.tensor(next(found)["head"])), edited)
            assert (edited - logits[0, content]).abs().max() > 1e-3 * logits.abs().max()


@pytest.mark.parametrize(
    "name,parts",
    [
        ("gemma2", "attn attn.* mlp neurons"),  # it norms each half before it adds it
        ("granite", "attn.* neurons"),  # it scales them
        ("opt", "attn attn.* mlp neurons"),
        ("albert", "attn attn.* mlp neurons"),
        ("xlnet", ""),
    ],
)
def test_a_part_is_a_site_only_if_it_is_what_its_name_says(name, parts, tmp_path, monkeypatch):
    monkeypatch.setitem(test_verification.ARCHITECTURES["granite"][1], "residual_multiplier", 0.3)
    test_verification.saved(name, tmp_path)
    manifest = describe(model := LanguageModel(tmp_path))
    assert sorted(site[2:] for site in manifest["sites"] if site.startswith("2.")) == parts.split()
    if name in ("gemma2", "opt"):
        x = model.states([model.trial(5), model.trial(5, 1)], ["1", "2.attn", "2.mlp", "2"])
        close(x["1"] + x["2.attn"] + x["2.mlp"], x["2"])
    if name == "granite":
        with pytest.raises(
            ProbelineError, match=r"gives the MLP output of '2.mlp'. Choose from: 2, 2.attn.\*, 2.neurons"
        ):
            resolve_layers(["2.mlp"], manifest)


@pytest.mark.parametrize("name", ["t5", "bart"])
@torch.no_grad()
def test_an_encoder_decoder_fills_a_gap_as_it_was_trained_to(name, tmp_path):
    model = LanguageModel(folder := saved(name, tmp_path))
    plain = getattr(hub, FAMILIES[name][1]).from_pretrained(folder).eval()
    ids, mask = model.tokenizer(TEXTS[1])["input_ids"], model.aligner.mask_id
    assert model.tokenizer.decode([mask]) == {"t5": "<extra_id_0>", "bart": "<mask>"}[name]
    expected = []
    for place in range(len(model.aligner.prefix), len(ids) - 1):
        fed = [0, mask] if name == "t5" else [plain.config.decoder_start_token_id, *ids[:place]]
        masked = torch.tensor([[*ids[:place], mask, *ids[place + 1 :]]])
        expected.append(plain(masked, decoder_input_ids=torch.tensor([fed])).logits[0, -1].log_softmax(0))
    extraction = Extraction(model, [sentence(TEXTS[1]), sentence(TEXTS[4])], RowSettings(view="masked"))
    (rows,) = extraction.shards(["head"])
    close(model.readout.logits(torch.tensor(rows["head"][: len(expected)])).log_softmax(1), torch.stack(expected))
    item = {"sentence_good": TEXTS[1], "sentence_bad": TEXTS[2]}
    scores = minimal_pairs.score(Scorer(model), [item], ["likelihood"])["likelihood"].values
    own = ids[len(model.aligner.prefix) : -1]
    assert scores[0, 0, 0] == pytest.approx(float(torch.stack(expected)[range(len(own)), own].sum()), rel=1e-4)


@pytest.mark.parametrize(
    "name,dtype,seed", [("gpt2", "float32", None), ("bert", "bfloat16", None), ("llama", "float32", 3)]
)
def test_an_offloaded_model_gives_the_same_dump_and_the_same_edited_logits(name, dtype, seed, folder_of):
    results = []
    for weights_mb in (None, 0.05):
        model = LanguageModel(folder_of(name), dtype, random_seed=seed, weights_mb=weights_mb)
        assert any(weights.is_meta for weights in model.blocks[-1].parameters()) == model.is_spread == bool(weights_mb)
        extraction = Extraction(model, list(map(sentence, TEXTS)), RowSettings())
        (rows,) = extraction.shards(["0", "2.attn.1", "2.neurons", "3", "head"])
        edit = Condition(Placement(model).of({"1": torch.neg, "2.mlp": torch.neg}), ["head"])
        edited = collect(model, extraction.passes([2, 5]), [edit])[0]["head"]
        results.append((describe(model), rows | {"logits": model.readout.logits(torch.tensor(edited)).numpy()}))
    assert results[0][0] == results[1][0]
    for site, values in results[0][1].items():
        np.testing.assert_allclose(results[1][1][site], values, atol=1e-5)


def test_a_model_that_fits_whole_on_another_device_has_hooks_that_bring_it_its_inputs(folder_of, model_of, monkeypatch):
    monkeypatch.setattr("probeline.models.loading.spreading", lambda *_: {"cpu": 1 << 30})
    models = LanguageModel(folder_of("gpt2")), model_of("gpt2")
    assert all(hasattr(block, "_hf_hook") for block in models[0].blocks)
    close(*(next(Extraction(model, [sentence(TEXTS[0])], RowSettings()).shards(["2"]))["2"] for model in models))


def test_max_pooling_takes_each_units_largest_value(model_of):
    texts = list(map(sentence, TEXTS))
    pieces, whole = (
        Extraction(model_of("gpt2"), texts, RowSettings(*kind)) for kind in (["piece"], ["sentence", "max"])
    )
    x, owners = next(pieces.shards(["2"]))["2"], pieces.index["sentence"]
    close(next(whole.shards(["2"]))["2"], np.stack([x[owners == number].max(axis=0) for number in range(len(texts))]))


def test_sites_are_ordered_as_a_pass_meets_them():
    found = resolve_layers(["head", -1, "-1.mlp", "all.attn.2", "1.attn.*", "2.attn", 0], SHAPE)
    assert found == ["0", "1.attn.1", "1.attn.2", "1.attn.3", "2.attn.2", "2.attn", "2.mlp", "2", "head"]
    ways = {*names_within(found, SHAPE)}
    assert {-1, 0, "-1.mlp", "all.attn.2", "1.attn.*", "-2.attn.3"} <= ways and not {
        "all",
        "2.attn.*",
        "all.mlp",
    } & ways


@pytest.mark.parametrize(
    "site,message",
    [
        ("1.attn.0", "no head '1.attn.0'. Choose a head from 1 to 3"),
        ("0.mlp", "no layer 0.mlp. Choose from 1 to 2"),
        ("decoder.1", "no encoder-decoder, so it has no 'decoder.1'. Write '1'"),
        ("1.neurons", "gives the MLP neurons of '1.neurons'"),
        ("6.atn", "unknown layer '6.atn'. Did you mean '6.attn'"),
    ],
)
def test_a_site_that_the_model_lacks_is_refused(site, message):
    with pytest.raises(ProbelineError, match=message):
        resolve_layers([site], SHAPE)


def test_an_encoder_decoders_encoder_still_shows_its_attention_and_becomes_a_tagger(tmp_path):
    model = LanguageModel(saved("t5", tmp_path / "t5"))
    checkpoints, recipe = Checkpoints(tmp_path / "tagger", [1]), Recipe(steps=1, learning_rate=1e-9)
    fine_tune(model, [sentence("A bell rang")], [["x", "y", "x"]], recipe, 0, checkpoints)
    tagger, ids = LanguageModel(tmp_path / "tagger" / "1"), model.trial(5)
    close(tagger.states([ids], ["3"])["3"], model.states([ids], ["3"])["3"])
    assert describe(model)["attention"] and tagger.kind == "encoder"
