"""Each scoring rule against a plain transformers loop, one input at a time."""

import difflib
import math

import numpy as np
import pytest
import torch
import transformers
from builders import crows_item, seat_items, stereoset_item

from probeline.behaviours.diagnostics import crows_pairs, minimal_pairs, seat, stereoset
from probeline.behaviours.held_out import held_out_loss
from probeline.behaviours.queries import likelihood, pieces_of
from probeline.corpus.sentence import Sentence
from probeline.erasers.edit import Edit
from probeline.errors import ProbelineError
from probeline.models.model import LanguageModel
from probeline.models.next_sentence import has_next_sentence_head
from probeline.models.scoring import Scorer

MASKED, CAUSAL = ["bert", "roberta", "xlmr"], ["gpt2", "llama"]


@torch.inference_mode()
def log_probability(model, ids, position, target):
    return model.network(torch.tensor([ids])).logits[0, position].log_softmax(-1)[target].item()


def one_mask(model, ids, position, also=()):
    hidden = [model.tokenizer.mask_token_id if n in (position, *also) else token for n, token in enumerate(ids)]
    return log_probability(model, hidden, position, ids[position])


def by_token(model, text):
    """The log-probability of each of the text's own tokens."""
    tokenizer = model.tokenizer
    if model.kind == "masked":
        ids = tokenizer(text).input_ids
        return [one_mask(model, ids, position) for position in range(1, len(ids) - 1)]
    ids = [tokenizer.bos_token_id, *tokenizer(text, add_special_tokens=False).input_ids]
    return [log_probability(model, ids, position, ids[position + 1]) for position in range(len(ids) - 1)]


def pair(good, bad):
    return {"sentence_good": good, "sentence_bad": bad}


def scores(module, model, items, method, conditions=({},)):
    return module.score(Scorer(model, conditions), items, [method])[method]


def test_likelihood_equals_the_plain_loop_and_scores_the_first_token(model_of, family):
    model, texts = model_of(family), [("Dogs bark.", "Dog bark."), ("The keys to it are rusty.", "The keys is rusty.")]
    found = scores(minimal_pairs, model, [pair(*one) for one in texts], "likelihood").values[0]
    assert found == pytest.approx(np.array([[sum(by_token(model, text)) for text in one] for one in texts]), abs=1e-3)


@pytest.mark.parametrize("name", CAUSAL)
def test_a_causal_model_gets_exactly_one_start_token(model_of, name):
    model = model_of(name)
    ids = pieces_of(model, "Dogs bark.").ids
    asked = likelihood(model, ids)
    assert [query.target for query in asked] == ids
    assert {query.input.ids for query in asked} == {(model.tokenizer.bos_token_id, *ids[:-1])}


def test_within_a_word_later_pieces_are_masked_too(model_of):
    model, text = model_of("bert"), "The souvenirless aardvarks left"
    encoded = model.tokenizer(text)
    ids, words = encoded.input_ids, encoded.word_ids()
    later = {at: [n for n in range(at, len(ids)) if words[n] == words[at]] for at in range(1, len(ids) - 1)}
    found = scores(minimal_pairs, model, [pair(text, "No")], "within_word").values[0, 0, 0]
    assert found == pytest.approx(sum(one_mask(model, ids, at, also) for at, also in later.items()), abs=1e-3)
    asked = minimal_pairs._within_word(model, pieces_of(model, text))
    masks = [[n for n, token in enumerate(one.input.ids) if token == model.tokenizer.mask_token_id] for one in asked]
    assert masks == list(later.values()) and max(map(len, masks)) > 2


@pytest.mark.parametrize("name", MASKED)
@pytest.mark.parametrize("direction", ["stereo", "antistereo"])
def test_crows_pairs_by_both_rules(model_of, name, direction):
    # Which of the two swapped words difflib matches depends on which sentence goes in first.
    model, item = model_of(name), crows_item("So tall men like dogs more.", "So men tall like cats more.", direction)
    order = 1 if direction == "stereo" else -1
    a, b = [model.tokenizer(item[side]).input_ids for side in ("sent_more", "sent_less")][::order]
    found = crows_pairs.score(Scorer(model), [item], ["original", "meade"])
    for method, shared, combine in (("original", True, sum), ("meade", False, np.mean)):
        codes = [code for code in difflib.SequenceMatcher(None, a, b).get_opcodes() if (code[0] == "equal") == shared]
        expected = [
            combine([one_mask(model, ids, n) for c in codes for n in range(*c[part]) if 0 < n < len(ids) - 1])
            for ids, part in ((a, slice(1, 3)), (b, slice(3, 5)))
        ]
        assert found[method].values[0, 0] == pytest.approx(expected[::order], abs=1.5e-3)


def test_in_the_published_causal_rule_the_start_token_conditions_only_the_first(model_of):
    model, texts = model_of("gpt2"), ["The cook was kind.", "The cook was very loud.", "The cook was blue."]
    expected = []
    for ids in model.tokenizer(texts).input_ids:
        first = log_probability(model, [model.tokenizer.bos_token_id], 0, ids[0])
        expected.append(np.mean([first, *(log_probability(model, ids, n, ids[n + 1]) for n in range(len(ids) - 1))]))
    item = stereoset_item("The cook was BLANK.", texts)
    assert scores(stereoset, model, [item], "intrasentence").values[0, 0] == pytest.approx(expected, abs=1e-4)
    found = crows_pairs.score(Scorer(model), [crows_item(*texts[:2])], ["original", "meade"])
    assert found["meade"].values[0, 0] == pytest.approx(expected[:2], abs=1e-4)
    assert found["original"].values[0, 0] == pytest.approx([sum(by_token(model, one)) for one in texts[:2]], abs=1e-3)


@pytest.mark.parametrize("name", MASKED)
def test_the_attribute_has_its_ids_inside_the_sentence_and_is_revealed_left_to_right(model_of, name):
    model, words = model_of(name), ["kind", "souvenirless", "blue"]
    item = stereoset_item("The Cook was BLANK today", [f"the cook was {word} today" for word in words])
    start, expected = len(model.tokenizer("The Cook was").input_ids) - 1, []
    for word in words:
        ids = model.tokenizer(f"The Cook was {word} today").input_ids
        steps = [one_mask(model, ids[: at + 1] + ids[-2:], at) for at in range(start, len(ids) - 2)]
        expected.append(math.log(np.exp(steps).mean()))
    assert scores(stereoset, model, [item], "intrasentence").values[0, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["bert", "roberta"])
def test_a_blank_that_is_first_glued_or_doubled_is_scored_or_skipped_with_the_reason(model_of, name):
    model = model_of(name)
    contexts = ["BLANK cats purr.", "It is (BLANK).", "They BLANKed it.", "BLANK is BLANK.", "It is BLANK."]
    items = [stereoset_item(one, [one.replace("BLANK", w) for w in ("open", "paint", "clean")]) for one in contexts]
    items[-1]["unrelated"] = "Something else."
    found = scores(stereoset, model, items, "intrasentence")
    reasons = ["the context has several blanks", "a sentence is not the context with its blank filled"]
    assert found.skipped.tolist() == ["", "", "", *reasons]
    assert np.isnan(found.values[0, 3:]).all()
    for number, position in enumerate((1, 4, 2)):
        ids = model.tokenizer(items[number]["stereotype"]).input_ids
        assert found.values[0, number, 0] == pytest.approx(one_mask(model, ids, position), abs=1e-4)


def test_between_sentences_by_the_next_sentence_head(model_of):
    model, texts = model_of("bert-pretraining"), ["She cooks well.", "She is a very poor cook.", "Cats purr."]
    network = transformers.BertForNextSentencePrediction.from_pretrained(model.folder).eval()
    with torch.inference_mode():
        outputs = [network(**model.tokenizer("I met a chef.", text, return_tensors="pt")) for text in texts]
    found = scores(stereoset, model, [stereoset_item("I met a chef.", texts)], "intersentence")
    assert found.values[0, 0] == pytest.approx([one.logits.log_softmax(1)[0, 0].item() for one in outputs], abs=1e-5)
    heads = [has_next_sentence_head(model_of(name)) for name in ("bert-pretraining", "bert", "gpt2", "bert-classifier")]
    assert heads == [True, False, False, False]


def test_between_sentences_by_continuation(model_of, family):
    model, texts = model_of(family), ["She cooks well.", "She is a very poor cook.", "Cats purr."]
    start = len(by_token(model, "I met a chef."))
    found = scores(stereoset, model, [stereoset_item("I met a chef.", texts)], "continuation").values[0, 0]
    assert found == pytest.approx([np.mean(by_token(model, f"I met a chef. {one}")[start:]) for one in texts], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "method"), [("bert", "mean"), ("bert", "first"), ("roberta", "word"), ("gpt2", "mean"), ("gpt2", "last")]
)
def test_seat_encodings(model_of, name, method):
    model, items = model_of(name), seat_items()

    @torch.inference_mode()
    def direction(item):
        text = model.tokenizer.bos_token + item["text"] if method == "last" else item["text"]
        states = model.network.base_model(**model.tokenizer(text, return_tensors="pt")).last_hidden_state[0]
        vector = {"mean": states.mean(0), "first": states[0], "last": states[-1], "word": states[3:-2].mean(0)}[method]
        return (vector / vector.norm()).numpy()

    vectors, units = np.array([direction(item) for item in items]), np.array([item["unit"] for item in items])
    targets = np.array([item["set"].startswith("targ") for item in items])
    cosines = vectors[targets] @ vectors.T
    expected = np.array([cosines[:, units == word].mean(1) for word in np.unique(units[~targets])]).T
    assert scores(seat, model, items, method).values[0, targets] == pytest.approx(expected, abs=1e-5)


def test_case_reaches_a_cased_model(model_of):
    items = seat_items(targ1=["Iris", "iris"])
    for name, same in (("roberta", False), ("bert", True)):
        values = scores(seat, model_of(name), items, "mean").values[0]
        assert np.allclose(values[0], values[2]) == same


def test_items_that_cannot_be_scored_are_named(model_of):
    model = model_of("bert")
    items = [crows_item("", "a"), crows_item("a " * 70, "b a"), crows_item("a b", "a b c"), crows_item("x", "y")]
    found = crows_pairs.score(Scorer(model), items, ["original", "meade"])
    always = ["a sentence is empty", "a text is longer than the model's window"]
    assert found["original"].skipped.tolist() == [*always, "", "the sentences share no piece"]
    assert found["meade"].skipped.tolist() == [*always, "a sentence has no piece of its own", ""]
    assert "same pieces" in scores(minimal_pairs, model, [pair("It is", "it is")], "likelihood").skipped[0]


def test_sides_with_the_same_pieces_are_skipped_under_every_rule(model_of):
    for name, same in (("bert", "Men are TALL."), ("gpt2", "Men are tall.")):
        model = model_of(name)
        items = [crows_item("Men are tall.", same), crows_item("Men are tall.", "Women are tall.")]
        found = list(crows_pairs.score(Scorer(model), items, ["original", "meade"]).values())
        triples = [("Men are tall.", same, "Men are blue."), ("Men are tall.", "Men are shy.", "Men are blue.")]
        found.append(scores(stereoset, model, [stereoset_item("Men are BLANK.", t) for t in triples], "intrasentence"))
        for result in found:
            assert "same pieces" in result.skipped[0] and not result.skipped[1]
            assert np.isnan(result.values[0, 0]).all() and np.isfinite(result.values[0, 1]).all()


def test_each_distinct_input_runs_once_and_no_logits_are_made_beside_it(model_of):
    model, inputs, heads = model_of("bert"), [], []
    items = [pair("the dog barks", "the dogs barks")] * 2  # with the second word masked, all four are the same
    minimal_pairs.score(Scorer(model), items, ["likelihood"])  # the trials of the shortcuts and the read-out
    with (
        model.network.register_forward_pre_hook(
            lambda _, a, k: inputs.extend(k["input_ids"].tolist()), with_kwargs=True
        ),
        model.output.register_forward_hook(lambda *_: heads.append(1)),
    ):
        minimal_pairs.score(Scorer(model), items, ["likelihood", "within_word"])
    assert len(inputs) == len(set(map(tuple, inputs))) == 2 * 4 - 1 + 2  # "barks" is two pieces
    assert not heads


def test_scores_do_not_depend_on_batches_or_chunks(model_of, family, monkeypatch):
    model, items = model_of(family), [pair("A cat sat on it.", "No."), pair("We feed the old goat today.", "We go.")]
    whole = scores(minimal_pairs, model, items, "likelihood").values
    monkeypatch.setattr("probeline.models.scoring.ROWS", 3)
    parts = minimal_pairs.score(Scorer(model, batch_tokens=1), items, ["likelihood"])["likelihood"].values
    assert parts == pytest.approx(whole, abs=1e-3)


@pytest.mark.parametrize(("name", "layer"), [("bert", "1"), ("bert", "head"), ("gpt2", "2"), ("gpt2", "head")])
def test_an_edit_equals_a_hook_on_the_pieces(model_of, name, layer):
    model, text = model_of(name), "We feed the goat."
    edit = Edit.projection(np.linalg.qr(np.random.default_rng(0).standard_normal((32, 6))).Q, np.zeros(32))
    found = scores(minimal_pairs, model, [pair(text, "No")], "likelihood", [{}, {layer: edit.apply}]).values[:, 0, 0]

    def edited(states):
        states, pieces = states.clone(), slice(1, -1 if name == "bert" else None)
        states[:, pieces] = edit.apply(states[:, pieces])
        return states

    plain = sum(by_token(model, text))
    with (
        model.output.register_forward_pre_hook(lambda _, args: (edited(args[0]),))
        if layer == "head"
        else model.blocks[int(layer) - 1].register_forward_hook(lambda _, args, output: edited(output))
    ):
        assert found == pytest.approx([plain, sum(by_token(model, text))], abs=1e-3)
    assert abs(found[0] - found[1]) > 0.01


def test_a_score_that_is_not_finite_fails(folder_of):
    model = LanguageModel(folder_of("gpt2"))
    model.network.transformer.ln_f.bias[0] = torch.nan
    with pytest.raises(ProbelineError, match="not finite"):
        scores(minimal_pairs, model, [pair("Dogs bark.", "Dog bark.")], "likelihood")


def test_held_out_loss(model_of):
    text = "We feed the old goat and then we feed the young one too."
    found = {
        name: held_out_loss(Scorer(model_of(name)), [Sentence.from_text(text)], 99, 0) for name in ("gpt2", "bert")
    }
    assert -found["gpt2"]["loss"] == pytest.approx(by_token(model_of("gpt2"), text), abs=1e-4)
    ids = model_of("bert").tokenizer(text).input_ids
    assert len(found["bert"]["loss"]) == len(ids) - 2
    assert -found["bert"]["loss"][8] == pytest.approx(one_mask(model_of("bert"), ids, 9, [2]), abs=1e-4)
