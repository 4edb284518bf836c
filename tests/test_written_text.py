"""The model is fed a text as it was written, and a treebank's odd forms are read or refused."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import corpus_of

from probeline.corpus.config import Dataset
from probeline.corpus.data_files import data_files
from probeline.corpus.readers import conllu
from probeline.corpus.spacing import as_written
from probeline.corpus.tables.empty_rows import NO_TEXT
from probeline.errors import ProbelineError, remarks
from probeline.settings.section import BadKey


def lines(*words, tag="NOUN"):
    """CoNLL-U of forms, each perhaps with its MISC."""
    pairs = [(word, "_") if isinstance(word, str) else word for word in words]
    return "".join(f"{n}\t{form}\t_\t{tag}\t_\t_\t_\t_\t_\t{misc}\n" for n, (form, misc) in enumerate(pairs, 1)) + "\n"


def read(folder, content, name="a.txt", **keys):
    (folder / name).write_text(content)
    return corpus_of(folder / name, **keys)


MISC = {"": "Gloss=x|SpaceAfter=No", " ": "_", "  ": r"SpacesAfter=\s\s", "\n": r"SpacesAfter=\n|Gloss=x"}
MISC["\xa0"] = r"SpacesAfter=\u00A0"


@given(st.lists(st.tuples(st.text("aé,猫ก#", min_size=1, max_size=3), st.sampled_from([*MISC])), min_size=1))
def test_any_spacing_comes_back_from_conllu(tokens):
    tokens = [("first", ""), *tokens]
    ((sentence, _),) = conllu.read(lines(*((form, MISC[gap]) for form, gap in tokens)), "a")
    assert sentence.text == "".join(form + gap for form, gap in tokens).rstrip()
    assert [sentence.text[start:end] for start, end in sentence.spans] == [form for form, _ in tokens]


def test_a_multiword_token_has_its_own_form_and_spacing():
    text = "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n" + lines("de", "el", ".")
    assert conllu.read(text, "a")[0][0].stored == ("del.", ["de", "el", "."], [(0, 3), (0, 3), (3, 4)])


@pytest.mark.parametrize("pattern", ["en_ewt-ud-dev.conllu", "cs_cltt-ud-dev.conllu"])
def test_a_treebanks_marks_alone_give_the_text_of_its_comments(pattern, mirror):
    content = data_files(f"{mirror}/**/{pattern}")[0].read_text().split("\n")
    bare = "\n".join(line for line in content if not line.startswith("#"))
    written = [line.removeprefix("# text = ").split() for line in content if line.startswith("# text = ")]
    assert [sentence.text.split() for sentence, _ in conllu.read(bare, "a")] == written


WORDS = ["老師", "喜歡", "蘋果", "。"]
_SPACED, _TAGS = " ".join(WORDS), "N V N P"


@pytest.mark.parametrize(
    "content,keys",
    [
        (lines(*WORDS), {}),
        (lines(*WORDS), {"format": "conllx"}),
        ("".join(f"{word}\tO\n" for word in WORDS), {}),
        (f"(S {' '.join(f'(N {word})' for word in WORDS)})", {}),
        ("".join(f"a 0 {n} {word} XX * - - - - * -\n" for n, word in enumerate(WORDS)), {}),
        (f"tokens,pos\n{_SPACED},{_TAGS}\n", {}),
        (json.dumps({"tokens": WORDS, "pos": _TAGS.split()}), {}),
        (json.dumps({"text": _SPACED, "pos": _TAGS.split()}), {}),
        ("id,word,pos\n" + "".join(f"1,{word},N\n" for word in WORDS), {"sentence_id": "id"}),
        (json.dumps({"text": _SPACED, "targets": []}), {"format": "edge_probing"}),
        (f"tr\t1\t{_SPACED}\n", {}),
    ],
)
def test_chinese_words_are_fed_without_spaces_in_every_format(content, keys, tmp_path):
    ((sentence, _),) = read(tmp_path, content, **keys)
    assert sentence.stored == ("老師喜歡蘋果。", WORDS, [(0, 2), (2, 4), (4, 6), (6, 7)])


@pytest.mark.parametrize(
    "words,text",
    [
        ("他 在 2004 年 去 了 New York , 很 開心 。", "他在2004年去了New York,很開心。"),
        ("買 i P a d 2", "買iPad2"),
        ("私 は コーヒー が 好き", "私はコーヒーが好き"),
        ("ฉัน ชอบ แมว", "ฉันชอบแมว"),
        ("the word 老 師 means teacher .", "the word 老師 means teacher ."),
        ("나는 學校 에 간다", "나는 學校 에 간다"),
        ("मैं घर जाता हूँ ।", "मैं घर जाता हूँ ।"),
    ],
)
def test_a_list_of_words_gets_the_spacing_of_its_script(words, text):
    assert as_written(words.split()).text == text


@pytest.mark.parametrize(
    "content",
    [
        "# text = Hi, Ann.\n" + lines("Hi", ",", "Ann", "."),
        "# text = Hi, Ann.\nHi O\n, O\nAnn B-PER\n. O\n",
        "Hi SpaceAfter=No O\n, _ O\nAnn SpaceAfter=No B-PER\n. _ O\n",
        '{"text": "Hi, Ann.", "pos": ["I", "P", "N", "P"]}',
        '{"text": "Hi, Ann.", "tokens": ["Hi", ",", "Ann", "."], "pos": ["I", "P", "N", "P"]}',
        '{"review": "Hi, Ann.", "tokens": ["Hi", ",", "Ann", "."], "pos": ["I", "P", "N", "P"]}',
    ],
)
def test_the_text_beside_the_words_gives_their_spacing(content, tmp_path):
    assert read(tmp_path, content)[0][0].stored == (
        "Hi, Ann.",
        ["Hi", ",", "Ann", "."],
        [(0, 2), (2, 3), (4, 7), (7, 8)],
    )


def test_a_comment_that_the_words_do_not_spell_is_ignored():
    assert conllu.read("# text = Hi there, Ann\n" + lines("Hi", "Ann"), "a")[0][0].text == "Hi Ann"


@pytest.mark.parametrize(
    "content,text",
    [
        (lines("Hi", (" ", "SpaceAfter=No"), "Ann"), "Hi  Ann"),
        ('{"tokens": ["Hi", " ", "Ann"], "pos": ["I", "SPACE", "N"]}', "Hi Ann"),
        ("Hi\tO\n \tO\nAnn\tB-PER\n", "Hi Ann"),
    ],
)
def test_whitespace_can_be_a_word(content, text, tmp_path):
    ((sentence, labels),) = read(tmp_path, content)
    assert (sentence.text, sentence.words, {*map(len, labels.values())}) == (text, ["Hi", " ", "Ann"], {3})


@pytest.mark.parametrize("name", ["a.conllup", "a.conllu", "a.tsv", "a.txt"])
def test_conllu_plus_names_its_columns(name, tmp_path):
    rows = ["1 cats NOUN animate", "2-3 don't _ _", "2 do AUX other", "3 n't PART _"]
    content = "# global.columns = ID FORM UPOS MY:ANIMACY\n" + "\n".join(rows).replace(" ", "\t")
    ((sentence, labels),) = read(tmp_path, content, name)
    assert (sentence.text, labels["upos"]) == ("cats don't", ["NOUN", "AUX", "PART"])
    assert labels["MY:ANIMACY"] == ["animate", "other", None]
    (dataset := Dataset(path=str(tmp_path / name))).require_probed("my:animacy=other", "word")
    with pytest.raises(BadKey, match="Did you mean 'MY:ANIMACY'"):
        dataset.require_probed("animacy", "word")
    with pytest.raises(ProbelineError, match="line 3: this is a multiword token"):
        read(tmp_path, content, name, columns={"word": 2, "animacy": 4})


def test_conllu_plus_may_lack_the_ids():
    ((sentence, labels),) = conllu.read("# global.columns = FORM NER\n#tag\tO\nAnn\tPER\n", "a")
    assert (sentence.words, labels["NER"]) == (["#tag", "Ann"], ["O", "PER"])


@pytest.mark.parametrize("reader", [conllu.read, conllu.read_conllx])
def test_words_that_are_withheld(reader):
    with pytest.raises(ProbelineError, match="a is published without its text"):
        reader(lines("_", "_") * 2 + lines("Hi"), "a")
    with remarks() as said:
        corpus = reader(lines("Hi", "_") + lines("___", "__") + lines("____", tag="PUNCT"), "a")
    assert [annotated == NO_TEXT for annotated in corpus] == [False, True, False]
    assert said == ["a: 1 of 3 rows have no text and were left out, from line 4."]
