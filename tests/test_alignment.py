"""Pieces go to the right words, whatever the tokenizer."""

import pytest
import transformers
from builders import sentence
from hypothesis import given
from hypothesis import strategies as st

from probeline.corpus.sentence import Sentence
from probeline.models.alignment import Aligner
from probeline.models.extraction import Extraction
from probeline.models.row_settings import RowSettings


@pytest.fixture(scope="session")
def tokenizer(family, folder_of):
    return transformers.AutoTokenizer.from_pretrained(folder_of(family))


def spelled(tokenizer, pieces):
    """Each word as its pieces spell it."""
    tokens = tokenizer.convert_ids_to_tokens(pieces.ids)
    words = ("".join(tokens[piece].removeprefix("##") for piece in own) for own in pieces.of_word)
    return [word.replace("Ġ", "").replace("▁", "").lower() for word in words]


@pytest.mark.parametrize("text", ["Her 21st birthday party", "We feed the goat", "A bell rang"])
@pytest.mark.slow
def test_each_word_gets_one_row_and_its_own_pieces(text, family, model_of, tokenizer):
    model = model_of(family)
    assert spelled(tokenizer, model.aligner.align(sentence(text))) == text.lower().split()
    assert list(Extraction(model, [sentence(text)], RowSettings("word")).index["word"]) == [*range(len(text.split()))]


def test_a_prefix_space_keeps_a_one_letter_first_word(folder_of):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder_of("roberta"), add_prefix_space=True)
    pieces = Aligner(tokenizer).align(sentence("A bell rang"))
    assert tokenizer.convert_ids_to_tokens(pieces.ids) == ["ĠA", "Ġbell", "Ġrang"]
    assert pieces.of_word == [[0], [1], [2]]


def test_byte_level_bpe_has_a_space_on_every_word_but_the_first(model_of, folder_of):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder_of("gpt2"))
    ids = model_of("gpt2").aligner.align(sentence("We feed goats .")).ids
    assert tokenizer.convert_ids_to_tokens(ids) == ["We", "Ġfeed", "Ġgoats", "Ġ."]


@given(st.lists(st.text("abcehstTA0129.,-'", min_size=1, max_size=9), min_size=1, max_size=8))
def test_any_words_are_spelled_by_their_pieces(family, model_of, tokenizer, words):
    pieces = model_of(family).aligner.align(sentence(" ".join(words)))
    assert spelled(tokenizer, pieces) == [word.lower() for word in words]
    assert all(pieces.owners[piece] == word for word, own in enumerate(pieces.of_word) for piece in own)
    assert pieces.owners == sorted(pieces.owners)


@pytest.mark.parametrize("odd", ["\u200b", "\u00ad", "😀", "e\u0301", "汉字", "\ufeff"])
def test_an_odd_word_does_not_shift_its_neighbours(odd, family, model_of, tokenizer):
    words = spelled(tokenizer, model_of(family).aligner.align(sentence(f"the {odd} old goat {odd}")))
    assert (words[0], words[2], words[3]) == ("the", "old", "goat")


def test_a_word_without_pieces_is_counted_and_has_no_row(model_of):
    extraction = Extraction(model_of("bert"), [sentence("the \u200b goat")], RowSettings("word"))
    assert list(extraction.index["word"]) == [0, 2]
    assert extraction.counts["words_without_pieces"] == 1


def test_text_that_spells_a_special_token_is_text(family, model_of, tokenizer):
    for special in {tokenizer.mask_token, tokenizer.eos_token, tokenizer.sep_token} - {None}:
        pieces = model_of(family).aligner.align(sentence(f"a {special} goat"))
        assert not set(pieces.ids) & set(tokenizer.all_special_ids)
        assert spelled(tokenizer, pieces) == ["a", special.lower(), "goat"]


def test_a_multiword_token_is_fed_as_written(model_of):
    aligner = model_of("bert").aligner
    pieces = aligner.align(Sentence.from_tokens([("don't", ["do", "n't"]), ("del", ["de", "el"]), ("go", ["go"])]))
    assert pieces.ids == aligner.align(sentence("don't del go")).ids  # don ' t del go
    assert pieces.of_word == [[0], [0, 1, 2], [3], [3], [4]]
    assert pieces.owners == [0, 1, 1, 2, 4]


@pytest.mark.parametrize("words", [["猫", "坐", "鑫"], ["(", "7", "§", "Zq"], ["a", " ", "goat", "\u00a0", "\t"]])
def test_a_bare_space_is_no_piece_of_a_word(words, family, model_of, tokenizer):
    pieces = model_of(family).aligner.align(written := Sentence.from_words(words))
    assert pieces.ids == tokenizer(written.text, add_special_tokens=False).input_ids
    tokens = tokenizer.convert_ids_to_tokens(pieces.ids)
    assert [bool(own) for own in pieces.of_word] == [not word.isspace() for word in words]
    assert all(tokens[piece].strip("▁Ġ") for own in pieces.of_word for piece in own)
    assert not any(words[owner].isspace() for owner in pieces.owners)
