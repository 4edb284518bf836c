"""Reading and splitting CoNLL-U."""

import io
import tarfile

import pytest
from builders import sample, sample_text

from probeline.corpus.catalogue import catalogue
from probeline.corpus.download import download
from probeline.corpus.formats import FORMATS
from probeline.corpus.readers import conllu
from probeline.corpus.reading import Reading
from probeline.corpus.shares import WHOLE, share_of
from probeline.corpus.splits import read_archive, read_files
from probeline.errors import ProbelineError

SPLITS, READER = ("train", "dev", "test"), FORMATS["conllu"].reader
TEXT = """# sent_id = 1
1-2 Don't _ _ _ _ _ _ _ _
1 Do do AUX VB Mood=Imp 3 aux _ _
2 n't not PART RB _ 3 advmod _ _
3 #go go VERB _ Gender=Fem,Neut|Number[psor]=Sing 0 root _ _
3.1 went go VERB _ _ _ _ 0:root _
4 _ _ SYM NFP _ 2 nmod:poss _ _

1 Café _ NOUN _ _ _ _ _ _

""".replace(" ", "\t")


def read_file(path, name, share, seed):
    return read_files([(path, name)], Reading(READER, share=share, seed=seed)).corpus


def test_words_spans_and_labels():
    (sentence, labels), (_, unparsed) = conllu.read(TEXT, "a")
    assert sentence.stored == ("Don't #go _", ["Do", "n't", "#go", "_"], [(0, 2), (2, 5), (6, 9), (10, 11)])
    assert labels == {
        "upos": ["AUX", "PART", "VERB", "SYM"],
        "xpos": ["VB", "RB", None, "NFP"],
        "cpos": ["VERB", "ADV", None, "PUNCT"],
        "deprel": ["aux", "advmod", "root", "nmod:poss"],
        "depth": ["1", "1", "0", "2"],
        "feats.Mood": ["Imp", None, None, None],
        "feats.Gender": [None, None, "Fem,Neut", None],
        "feats.Number[psor]": [None, None, "Sing", None],
    }
    assert unparsed["depth"] == unparsed["deprel"] == [None]


@pytest.mark.parametrize(
    "old,new,message",
    [
        ("not\tPART", "not PART", "line 4: CoNLL-U has 10 columns, but this line has 9"),
        ("\tRB", "\t", "line 4: the XPOS column is empty"),
        ("\n\n1\tCafé", "\n1\tCafé", "line 8: expected word 5, found 1"),
        ("\n2\t", "\ntwo\t", "line 4: 'two' is not an ID"),
        ("\t3\taux", "\t9\taux", "line 3: HEAD '9'"),
        ("\t0\troot", "\t4\troot", "line 5: the HEAD column forms a cycle"),
        ("Mood=Imp", "Imp", "line 3: 'Imp' is not a feature"),
        ("1-2", "1-7", "line 2: the sentence ends before"),
        (TEXT, "# nothing\n", "holds no sentence"),
    ],
)
def test_a_malformed_line_is_named(old, new, message, tmp_path):
    (tmp_path / "a").write_text(TEXT.replace(old, new))
    with pytest.raises(ProbelineError, match=f"^a.conllu,? {message}"):
        read_file(tmp_path / "a", "a.conllu", WHOLE, None)


def test_one_file_is_split_by_seed_and_copies_stay_together(tmp_path):
    (tmp_path / "a").write_text(sample_text("dev") * 2)

    def texts(split, seed):
        corpus = read_file(tmp_path / "a", "a", share_of(split, ["path"])[1], seed)
        return [sentence.text for sentence, _ in corpus]

    parts = [texts(split, 0) for split in SPLITS]
    assert [len(part) for part in parts] == [264, 32, 34]
    assert sum(len(set(part)) for part in parts) == len(set().union(*parts)) == 165
    assert texts("dev", 0) != texts("dev", 1)


@pytest.mark.parametrize(
    "members,sizes",
    [
        ({"train-a": "train", "train-b": "test", "dev": "dev", "test": "test"}, [935, 165, 165]),
        ({"train": "train", "test": "test"}, [693, 77, 165]),
        ({"test": "train"}, [616, 77, 77]),
    ],
)
def test_a_treebanks_archive(members, sizes, tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        for name, split in (members | {"test/../not-to-release/x": "dev"}).items():
            data, member = sample_text(split).encode(), tarfile.TarInfo(f"UD_X-Y-r2.16/x_y-ud-{name}.conllu")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    assert [
        len(read_archive(tmp_path / "a.tar.gz", "a", Reading(READER, split=split)).corpus) for split in SPLITS
    ] == sizes
    (tmp_path / "cut.tar.gz").write_bytes((tmp_path / "a.tar.gz").read_bytes()[:-3000])
    with pytest.raises(ProbelineError, match="damaged"):
        read_archive(tmp_path / "cut.tar.gz", "a", Reading(READER))


def test_the_sample_has_distinct_sentences_with_every_label():
    corpus = [item for split in SPLITS for item in sample(split)]
    assert len({sentence.text for sentence, _ in corpus}) == 1100
    assert all(all(labels[name]) for _, labels in corpus for name in ("upos", "xpos", "deprel", "depth"))


@pytest.mark.parametrize(
    "name,counts",
    [
        ("ud_en_ewt", [(12544, 204577), (2001, 25147), (2077, 25094)]),
        ("ud_cs_cltt", [(467, 13894), (316, 10710), (338, 11409)]),
    ],
)
@pytest.mark.slow
def test_the_catalogues_treebanks(name, counts, mirror, tmp_path):
    for split, expected in zip(SPLITS, counts, strict=True):
        (file,) = catalogue()[name].files[split]
        download(file.url, file.sha256, tmp_path / split)
        corpus = read_file(tmp_path / split, split, WHOLE, None)
        assert (len(corpus), sum(len(sentence.words) for sentence, _ in corpus)) == expected
