"""Each text format, saved in each way that people save files, reads as the clean file does."""

import bz2
import gzip
import lzma
import random
import re

import pytest
from samples import LABELS, PARALLEL_LABELS, SAMPLES, SENTENCES, TABLES, TAGS, result_of

from probeline import limits
from probeline.corpus.config import Dataset
from probeline.decoding import decode, peek
from probeline.errors import ProbelineError, Remark, remarks
from probeline.study.yaml_file import read_yaml


def _header(change):
    return lambda text, sign: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


ANY = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "empty lines": lambda text: ("\n" + text.replace("\n\n", "\n\n \n") + "\n\n").encode(),
    "spaces at line ends": lambda text: re.sub(r"(?m)(?<=.)$", " ", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2 of UTF-16": lambda text: bz2.compress(text.encode("utf-16")),
}
OF_TABLES = {
    "semicolons and decimal commas": lambda text, sign: re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(sign, ";")),
    "a title": lambda text, sign: f"My data, 2024\n\n{text}",
    "a title in a spreadsheet": lambda text, sign: f"Text{sign * 2}\n{sign * 2}\n{text}",
    "a separator line": lambda text, sign: f"sep=;\n{text.replace(sign, ';')}",
    "empty rows": lambda text, sign: text.replace("\n", f"\n{sign * 2}\n\n"),
    "empty columns": lambda text, sign: text.replace("\n", f"{sign * 2}\n"),
    "header case": _header(str.upper),
    "stray spaces": lambda text, sign: text.replace(sign, f" {sign} "),
    "all quoted": lambda text, sign: re.sub(f"[^{sign}\n]+", r'"\g<0>"', text),
}
IN_DOUBT = [(kind, "Windows-1252") for kind in ("conllx", "conll2012", "jsonl")]
"""Three accents among tags and odd words do not tell the code page."""
CASES = [
    (kind, way)
    for kind in SAMPLES
    for way in [*ANY, *(OF_TABLES if kind in TABLES else [])]
    if (kind, way) not in IN_DOUBT
]


def saved(folder, kind, save):
    """Under a name that tells nothing, so that the format must be recognised."""
    (folder / "labels").write_bytes(save(PARALLEL_LABELS))
    (path := folder / "data.txt").write_bytes(save(SAMPLES[kind]))
    return path


@pytest.mark.filterwarnings("ignore::probeline.errors.Remark")
@pytest.mark.parametrize("kind,way", CASES)
def test_it_reads_like_the_clean_file(kind, way, tmp_path):
    clean = result_of(kind, saved(tmp_path, kind, str.encode))
    save = ANY.get(way) or (lambda text: OF_TABLES[way](text, TABLES[kind]).encode())
    assert result_of(kind, saved(tmp_path, kind, save)) == clean


@pytest.mark.parametrize("kind,way", IN_DOUBT)
def test_a_code_page_in_doubt_is_named_with_the_key_that_settles_it(kind, way):
    with pytest.warns(Remark, match=r"was read as .* is wrong, set `encoding`"):
        decode(data := ANY[way](SAMPLES[kind]), "file")
    assert decode(data, "file", "cp1252") == SAMPLES[kind]


TYPES = [[tag[2:] or tag for tag in tags] for tags in TAGS]
_WHOLE = [[label] * len(words) for words, label in zip(SENTENCES, LABELS, strict=True)]
_PENN = [["NN"] * len(words) for words in SENTENCES]
WRITTEN = {
    "conllu": {"upos": TAGS, "xpos": _PENN, "feats.a": [["b"] * len(words) for words in SENTENCES]},
    "conllx": {"upos": TAGS, "xpos": _PENN, "feats.2": [["nom"] * len(words) for words in SENTENCES]},
    "columns": {"ner": TYPES, "ner_tag": TAGS, "xpos": _PENN},
    "brackets": {"xpos": _PENN},
    "conll2012": {"ner": TYPES, "xpos": _PENN},
    "csv": {"label": _WHOLE, "score": [[f"{len(words)}.5"] * len(words) for words in SENTENCES]},
    "tsv": {"ner": TYPES, "label": _WHOLE},
    "jsonl": {"ner": TYPES, "label": _WHOLE},
    "senteval": {"label": _WHOLE},
    "edge_probing": {},
    "parallel": {"ner": TYPES},
    "text": {},
    "pairs": {"paradigm": _WHOLE},
}
"""The labels that were written into each corpus's sample."""
ITEMS = {
    "crows_pairs": {"group": LABELS, "sent_more": [" ".join(words) for words in SENTENCES]},
    "stereoset": {"group": ["NA"], "target": ["None"], "stereotype": ["A café"]},
}


@pytest.mark.parametrize("kind", [kind for kind in SAMPLES if kind != "config"])
def test_the_clean_file_is_recognised_and_gives_what_was_written(kind, tmp_path):
    path = saved(tmp_path, kind, str.encode)
    assert Dataset(path=str(path)).format == {"tsv": "csv", "parallel": "text"}.get(kind, kind)
    result = result_of(kind, path)
    if kind == "seat":
        assert {"This is café.", "That is None."} < {item["text"] for item in result}
    elif kind in ITEMS:
        assert {key: [item[key] for item in result] for key in ITEMS[kind]} == ITEMS[kind]
    else:
        sentences, labels, structures = result
        assert [sentence.text.split() for sentence in sentences] == SENTENCES
        for name, expected in WRITTEN[kind].items():
            # A reader may count "#tag" as two words of running text, which then both carry the text's label.
            assert [_runs(found[name]) for found in labels] == list(map(_runs, expected))
        if kind == "edge_probing":
            assert [edges for _, edges in structures] == [[[[[[0, 2]], label]]] for label in LABELS]


def _runs(labels):
    return labels[:1] if len(set(labels)) == 1 else labels


SLOVENE = "Čeprav je že pozno, še čakam.\nMoški žveči češnje na križišču.\nNaša hiša je že čisto nova."
CZECH = "Věra čte dvě knihy před domem.\nNaše žena šije žluté šaty.\nDěti už šly do školy."
FRENCH = "Le garçon a mangé une crêpe très tôt.\nElle est déjà à l'école.\nC'est l'été."


@pytest.mark.parametrize(
    "text,encoding",
    [
        (SLOVENE, "cp1250"),
        (CZECH, "cp1250"),
        (CZECH, "iso8859-2"),
        (FRENCH, "cp1252"),
        (FRENCH, "mac_roman"),
        ("Die Größe der Häuser ist schön – „ja“.\nÜber die Straße.", "cp1252"),
        ("It was a plain and simple line.\n" * 9000 + "She isn’t naïve.", "cp1252"),
        ("(ROOT\n  (S\n    (NP (DT The) (NN dog))\n    (VP (VBD sat))))\n" * 99 + "(ROOT (NN café) (: –))", "cp1252"),
        ("Съешь ещё этих мягких французских булок, да выпей чаю.", "cp1251"),
        ("Pijamalı hasta yağız şoföre çabucak güvendi.", "cp1254"),
        ("私は猫が好きです。今日は天気がいいですね。", "shift_jis"),
    ],
    ids=lambda value: value[:9],
)
def test_a_code_page_is_read_and_named(text, encoding):
    with remarks() as said:
        assert decode(data := text.encode(encoding), "a") == text
    assert data.decode(re.match(r"a was read as (\S+)\. If .* set `encoding`", said[0])[1]) == text


def test_utf_8_and_a_named_encoding_need_no_remark():
    with remarks() as said:
        assert [decode(text.encode(), "a") for text in ("", "plain", CZECH)] == ["", "plain", CZECH]
        assert decode(FRENCH.encode("cp850"), "a", "cp850") == FRENCH
    assert not said


@pytest.mark.parametrize(
    "data,message",
    [
        (FRENCH.encode() + b"\nun caf\xe9 noir\n", "line 4: this is not UTF-8"),
        (gzip.compress(b"some text" * 99, mtime=0)[:-9], "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary data"),
        ("text".encode("utf-16")[:-1], "not UTF-16"),
    ],
)
def test_what_is_no_whole_text(data, message):
    with pytest.raises(ProbelineError, match=message), remarks():
        decode(data, "a")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_known_by_content_whatever_the_suffix(compress, tmp_path):
    text = random.Random(0).randbytes(1_200_000).hex()  # even compressed, it is longer than what `peek` reads
    data = compress(text.encode())
    for name in ("a", "a.gz"):
        (tmp_path / name).write_bytes(data)
        assert peek(tmp_path / name) == text[: 1 << 16]
    assert decode(data, "a.gz", "utf-8") == text


def test_yaml_scalars_mean_what_they_say(tmp_path):
    (file := tmp_path / "a.yaml").write_text(
        "a: [1e-4, no, NO, on, 010, 1:30, 2024-13-45, 2.5, true, 10_000]\nno: ~\n1.10: x"
    )
    values = [1e-4, "no", "NO", "on", "010", "1:30", "2024-13-45", 2.5, True, 10000]
    assert read_yaml(file)[0] == {"a": values, "no": None, "1.10": "x"}
    assert Dataset(source="sample", shuffle="no", labels={"upos": {"balance": "no"}}).shuffle is False


_LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    "kind,text,message",
    [
        ("config", "a: 1\nb: 2\na: 3\n", "line 3: 'a' is given twice"),
        ("config", "a: &a [*a]\n", "nested over 50"),
        ("config", "a: " + "[" * 5000, "nested over 50"),
        ("config", _LAUGHS, "over 100,000 values"),
        ("config", "#" * limits.CONFIG_BYTES + "\n", "over 1,000,000 bytes"),
        ("text", "a\n" + "b" * (limits.LINE + 1), "line 2 has 1,000,001 characters"),
        ("brackets", "(A " * 1000 + "(N a)" + ")" * 1000, "over 1,000 deep"),
        ("jsonl", '{"text": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:12],
)
def test_limits(kind, text, message, tmp_path):
    (path := tmp_path / "a").write_text(text)
    with pytest.raises(ProbelineError, match=message):
        result_of(kind, path, **{} if kind == "config" else {"format": kind})
