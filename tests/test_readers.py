"""Column files, brackets, CoNLL-2012, CSV and minimal pairs, and the catalogue's corpora in them."""

from functools import partial

import pytest

from probeline.corpus.catalogue import catalogue
from probeline.corpus.config import Dataset
from probeline.corpus.download import download
from probeline.corpus.formats import FORMATS
from probeline.corpus.readers import brackets, columns, conll2012, conllu, delimited, pairs
from probeline.corpus.reading import Reading
from probeline.corpus.splits import groups_of, read_files
from probeline.corpus.units import numbered
from probeline.errors import ProbelineError

NER = {"word": 1, "ner": -1}


@pytest.mark.parametrize("gap", [" ", "\t"])
@pytest.mark.parametrize("tags", ["B-PER I-PER", "I-PER I-PER", "PER PER", "B-PER E-PER"])
def test_bio_and_io_give_the_same_types(gap, tags):
    first, second = tags.split()
    lines = ["-DOCSTART- O", "", "# O", f"Ada {first}", f"King {second}", "\t", "#tag O"]
    text = "# id = 1\n" + "\r\n".join(line.replace(" ", gap) for line in lines)
    (one, labels), (other, _) = columns.read(text, "a", NER)
    assert (one.words, other.words) == (["#", "Ada", "King"], ["#tag"])
    assert (labels["ner"], labels["ner_tag"]) == (["O", "PER", "PER"], ["O", first, second])


def test_the_documents_of_column_files_are_told_apart():
    files = ["a O\n\nb O\n\n-DOCSTART- O\n\na O\n", "-DOCSTART- O\n\nc O\n"]
    documents = [labels["document"][0] for text in files for _, labels in columns.read(text, "a", NER)]
    assert numbered(documents) == [0, 0, 1, 2]
    assert Dataset(source="wikigold").split_by == "document"


def test_a_hyphen_inside_a_type_and_other_columns():
    ((_, labels),) = columns.read("1 Up NNP B-WORK-OF-ART\n", "a", {"word": 2, "pos": 3, "ner": 4})
    assert (labels["ner"], labels["pos"]) == (["WORK-OF-ART"], ["NNP"])


TREE = r"""( (S (NP-SBJ-1 (DT The) (JJ old)
  (NN
     goat)) (VP (VBD tried) (S (NP-SBJ (-NONE- *-1)) (VP (TO to) (VP (VB eat) (NP (-NONE- *T*))))))
  (NN a\/b-LRB-s-RRB-) (. .)) )"""


def test_brackets_without_their_traces():
    (sentence, labels), _ = brackets.read(f"{TREE}\n(ROOT (INTJ (UH Oh)))", "a")
    assert sentence.text == "The old goat tried to eat a/b(s) ."
    assert [label[0] for label in labels["phrase_start"]] == list("ynnyyynn")
    assert [label[0] for label in labels["phrase_end"]] == list("nnynnyny")
    assert labels["cpos"] == ["DET", "ADJ", "NOUN", "VERB", "PRT", "VERB", "NOUN", "PUNCT"]


ONTONOTES = """#begin document (a); part 000
a 0 0 New   NNP (TOP(S(NP* - - - - (GPE* -
a 0 1 York  NNP *          - - - - *     -
a 0 2 City  NNP *)         - - - - *)    -
a 0 3 hired VBD (VP*       - - - - *     -
a 0 4 Ada   NNP (NP*))     - - - - (PERSON) -
a 0 5 /.    .   *))        - - - - *     -

#end document
"""


def test_ontonotes_agrees_with_its_tree():
    ((sentence, labels),) = conll2012.read(ONTONOTES, "a")
    tree = "(TOP (S (NP (NNP New) (NNP York) (NNP City)) (VP (VBD hired) (NP (NNP Ada))) (. .)))"
    assert labels.pop("ner") == ["GPE", "GPE", "GPE", "O", "PERSON", "O"]
    assert [(sentence, labels)] == brackets.read(tree, "a")


def test_coarse_tags_come_from_upos_where_the_fine_tags_are_not_penns():
    lines = ["1\tIst\t_\tAUX\tVAFIN\t_\t0\troot\t_\t_", "2\tAda\t_\tPROPN\tNE\t_\t1\tnsubj\t_\t_"]
    assert conllu.read("\n".join(lines), "a")[0][1]["cpos"] == ["VERB", "NOUN"]


@pytest.mark.parametrize(
    "text",
    [
        'review,stars\n"Good, ""very"" good",5\nNone,\n',
        '\r\n review ; stars\r\n"Good, ""very"" good";5\r\n;\r\nNone;',
        'review\tstars\nGood, "very" good\t5\nNone\t\n',
        'review\tstars\n"Good, ""very"" good"\t5\nNone\t\n',
    ],
)
def test_delimited_files_as_people_save_them(text):
    (first, labels), (second, empty) = delimited.read(text, "a", text="review")
    assert (first.text, second.text) == ('Good, "very" good', "None")
    assert (labels, empty) == ({"stars": ["5"] * 6}, {"stars": [None]})


def test_a_tab_separated_text_that_opens_a_quotation_keeps_its_neighbours():
    rows = delimited.read('text\tn\n"Well\t1\nI never"\t2\n', "a")
    assert [sentence.text for sentence, _ in rows] == ['"Well', 'I never"']


def test_pairs_and_marked_spans():
    line = '{"sentence_good": "[The *keys*] aren\'t here.", "sentence_bad": "[The keys] isn\'t here.", "UID": "x"}'
    ((sentence, labels),) = pairs.read(line, "a", {"subject": ["[", "]"], "noun": ["*", "*"]})
    assert (sentence.text, labels["sentence_bad"][0], labels["paradigm"][0]) == (
        "The keys aren't here.",
        "The keys isn't here.",
        "x",
    )
    marked = {
        name: [word for word, on in zip(sentence.words, labels[f"span.{name}"], strict=True) if on]
        for name in ("subject", "noun", "target")
    }
    assert marked == {"subject": ["The", "keys"], "noun": ["keys"], "target": ["aren't"]}


@pytest.mark.parametrize(
    "read,text,options,message",
    [
        (columns.read, "a O\nb\nc O", [NER], "line 2: most lines have 2 columns"),
        (columns.read, "1 a B-X -\n", [NER], "line 1: '-' is not an entity tag"),
        (columns.read, "a O\nb B-X\nc X", [NER], "line 3: 'X' is not an entity tag"),
        (columns.read, "a O", [{"word": 1, "ner": 3}], "has 2 columns"),
        (brackets.read, "\n(ROOT (NP (NN a))\n(ROOT (NN b))", [], "line 2: the tree that starts here is never closed"),
        (brackets.read, "( (S (NN a))\n( (S (NN b))))", [], "line 1: the tree that starts here is never closed"),
        (brackets.read, "(S (NN a)))", [], "stands outside any tree"),
        (brackets.read, "(S\n(NP the dog))", [], "line 2: expected (TAG word)"),
        (conll2012.read, ONTONOTES.replace("(GPE*", "*"), [], "line 4: '*)' does not fit"),
        (conll2012.read, ONTONOTES.replace("York", "[WORD]"), [], "line 3: this is a skeleton"),
        (delimited.read, "txt,n\na,1", [], "Did you mean 'txt'?"),
        (delimited.read, "text,n\na,1\na, b,2", [], "line 3: the header has 2 columns"),
        (delimited.read, 'text,n\n"a,1\nb,2', [], "line 2: this row cannot be read"),
        (delimited.read, "text,n\n,1", [], "line 2: the text is empty, as it is in every row"),
        (partial(delimited.read, marks={"s": ["[", "]"]}), "text\n[a", [], "line 2: the span 's' is never closed"),
        (pairs.read, '{"sentence_good": "a"}', [{}], "line 1: a pair needs `sentence_bad`"),
        (pairs.read, '{"sentence_good": ', [{}], "line 1: this is not one JSON object"),
    ],
)
def test_a_malformed_file_gets_its_line(read, text, options, message):
    with pytest.raises(ProbelineError) as error:
        list(read(text, "a", *options))
    assert message in str(error.value)


def test_splits_by_column_and_by_group(tmp_path):
    rows = [f"text {n},{'Test' if n < 20 else 'train'},author {n // 5}" for n in range(220)]
    (tmp_path / "a").write_text("\n".join(["text,part,author", *rows]))

    def read(split, **keys):
        reading = Reading(FORMATS["csv"].reader, {"text": "text", "marks": {}}, split, seed=0, **keys)
        return read_files([(tmp_path / "a", "a")], reading).corpus

    parts = [read(split, split_column="part", split_by="author") for split in ("train", "dev", "test")]
    assert list(map(len, parts)) == [180, 20, 20]
    assert sum(len({labels["author"][0] for _, labels in part}) for part in parts) == 44
    assert numbered(groups_of(parts[2], "file", "author")) == [n // 5 for n in range(20)]
    shuffled = read("train", shuffle=True)
    assert shuffled != read("train") and sorted(shuffled, key=lambda item: int(item[0].words[1])) == read("train")
    with pytest.raises(ProbelineError, match="'author 0' in `split_column` is no split"):
        read("train", split_column="author")


@pytest.mark.parametrize(
    "source,counts",
    [
        ("wnut17", {"train": (3394, 62730), "dev": (1009, 15733), "test": (1287, 23394)}),
        ("uner_en_ewt", {"train": (2001, 25149), "test": (2077, 25097)}),
        ("wikigold", {"path": (1696, 39007)}),
        # Six training words, in GUM_bio_jerome, stand on a line of their own below their tag.
        ("gum_const", {"train": (3303, 69935), "dev": (341, 8383), "test": (419, 8897)}),
        ("emobank", {"path": (10062,)}),
        ("blimp", {"path": (6000,)}),
        ("blimp_agreement", {"path": (4000,)}),
    ],
)
@pytest.mark.slow
def test_the_catalogues_corpora(source, counts, mirror, tmp_path):
    entry, dataset = catalogue()[source], Dataset(source=source)
    format = FORMATS[dataset.format]
    assert entry.files.keys() == counts.keys()
    for split, files in entry.files.items():
        for file in files:
            download(entry.base + file.url, file.sha256, tmp_path / file.url)
        reading = Reading(format.reader, dataset.model_dump(include={*format.options}))
        corpus = read_files([(tmp_path / file.url, file.url) for file in files], reading).corpus
        assert (len(corpus), sum(len(one.words) for one, _ in corpus))[: len(counts[split])] == counts[split]
