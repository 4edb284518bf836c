"""Tables with word and span labels, workbooks, folders, Hugging Face datasets, and edits to labels."""

import gzip
import json
from collections import Counter

import datasets
import openpyxl
import pandas as pd
import pytest
from samples import SAMPLES, annotation_of, corpus_of
from test_config import load

from probeline import limits
from probeline.corpus.checks import check_labels, check_property
from probeline.corpus.config import Dataset
from probeline.corpus.data_files import data_files
from probeline.corpus.edges import edges_of
from probeline.corpus.formats import EXPORTED_SPLIT
from probeline.corpus.hugging_face import export
from probeline.corpus.label_edits import LabelEdit
from probeline.corpus.labels import lookalike_notes, word_labels
from probeline.corpus.numbers import as_numbers
from probeline.corpus.reading import Reading
from probeline.corpus.relabelling import relabel
from probeline.corpus.sentence import Sentence
from probeline.corpus.splits import groups_of, read_files
from probeline.corpus.units import units_of
from probeline.errors import ProbelineError
from probeline.store.tsv import read_tsv, write_tsv

pytestmark = pytest.mark.filterwarnings("ignore::probeline.errors.Remark")


def read(folder, content, name="a.txt", **keys):
    (folder / name).write_text(content)
    return corpus_of(folder / name, **keys)


def spans(corpus, property, rows="span"):
    annotation = annotation_of(corpus)
    return [
        (*(" ".join(words[start:end]) for start, end in own), label)
        for number, words in enumerate(annotation["words"])
        for own, label in edges_of(annotation, number, property, rows)
    ]


@pytest.mark.parametrize(
    "text,keys",
    [
        ("tokens,ner\nAnn Lee sat,B-PER I-PER O\nIn Rome,O B-LOC\n", {}),
        ("s,ner\nAnn Lee sat,B-PER I-PER O\nIn Rome,O B-LOC\n", {"words": "s", "format": "csv"}),
        ("tokens,ner\n['Ann' 'Lee' 'sat'],['B-PER' 'I-PER' 'O']\n\"['In', 'Rome']\",\"['O', 'B-LOC']\"\n", {}),
        ("Sentence #,Word,NER\n1,Ann,B-PER\n,Lee,I-PER\n,sat,O\n2,In,O\n2,Rome,B-LOC\n", {"sentence_id": "sentence #"}),
        ('[{"text": "Ann Lee sat", "ner": ["B-PER", "I-PER", "O"]}, {"text": "In Rome", "ner": ["O", "B-LOC"]}]', {}),
        ('{"text": " Ann Lee sat", "ner": [[1, 8, "PER"]]}\n{"text": "In Rome", "ner": [[3, 7, "LOC"]]}', {}),
        (
            '{"words": ["Ann", "Lee", "sat"], "ner": [{"start": 0, "end": 2, "type": "PER"}]}\n'
            '{"words": ["In", "Rome"], "ner": [{"start": 1, "end": 2, "type": "LOC"}]}',
            {},
        ),
        ("1\tAnn\tB-PER\t-\n2\tLee\tI-PER\t-\n3\tsat\tO\t-\n\n1\tIn\tO\t-\n2\tRome\tB-LOC\t-\n", {}),
        ("text,tokens,ner\nAnn Lee sat,Ann Lee sat,B-PER I-PER O\ntext,tokens,ner\nIn Rome,In Rome,O B-LOC\n", {}),
        ("id,words,ner\n1,Ann,B-PER\n1,Lee,I-PER\n1,sat,O\n2,In,O\n2,Rome,B-LOC\n", {"sentence_id": "id"}),
        ("1 Ann B-PER O\n2 Lee I-PER O\n3 sat O O\n\n1 In O O\n2 Rome B-LOC O\n", {}),
        ("B-PER Ann\nI-PER Lee\nO sat\n\nO In\nB-LOC Rome\n", {}),
        ("# doc1\nAnn B-PER\nLee I-PER\nsat O\n\nIn O\nRome B-LOC\n", {}),
        ('{"words": "Ann Lee sat", "ner": "B-PER I-PER O"}\n{"Words": "In Rome", "NER": "O B-LOC"}', {}),
        ("word\ttag\nAnn\tB-PER\nLee\tI-PER\nsat\tO\n\nIn\tO\nRome\tB-LOC\n", {}),
    ],
)
def test_every_layout_gives_the_same_words_labels_and_spans(text, keys, tmp_path):
    annotation = annotation_of(corpus := read(tmp_path, text, **keys))
    assert [sentence.text for sentence, _ in corpus] == ["Ann Lee sat", "In Rome"]
    assert [word_labels(annotation, number, "ner") for number in (0, 1)] == [["PER", "PER", "O"], ["O", "LOC"]]
    assert spans(corpus, "ner") == [("Ann Lee", "PER"), ("Rome", "LOC")]


def test_a_row_labels_its_marked_pair_and_a_span_may_end_at_a_hyphen(tmp_path):
    marks = {"from": ["<", ">"], "to": ["{", "}"]}
    corpus = read(tmp_path, "text,relation\n{Rome} is where <Ann Lee> sat,in\n", marks=marks)
    assert spans(corpus, "relation", "pair") == [("Ann Lee", "Rome", "in")]
    assert spans(read(tmp_path, '{"text": "a pro-Rome vote", "e": [[6, 10, "LOC"]]}'), "e") == [("Rome", "LOC")]


def test_with_one_span_a_row_the_other_words_have_no_label(tmp_path):
    corpus = read(tmp_path, "text,from,to,e,by\nAnn in Rome,0,3,PER,x\nAnn in Rome,7,11,LOC,x\n", span=["from", "to"])
    assert spans(corpus, "e") == [("Ann", "PER"), ("Rome", "LOC")] and corpus[1][1]["e"] == [None, None, "LOC"]
    texts = [sentence.text for sentence, _ in corpus]
    assert units_of(texts, groups_of(corpus, "file", "BY")) == units_of(texts) == [0, 0]


def test_a_label_of_two_words_is_not_taken_for_word_labels(tmp_path):
    corpus = read(tmp_path, "tokens,mood\na b,very good\na b c,very good\na b c,bad\n")
    assert corpus[0][1]["mood"] == ["very good"] * 2


def test_brackets_among_words_are_words(tmp_path):
    assert read(tmp_path, "tokens,n\n[ 1 ],x\na b,y\nc d,z\n")[0][0].words == ["[", "1", "]"]


@pytest.mark.parametrize(
    "pattern,format,counts",
    [
        ("en_ewt-ud-train.conllu", "conllu", (12544, 204577)),
        ("cs_cltt-ud-*.conllu", "conllu", (467 + 316 + 338, 13894 + 10710 + 11409)),
        ("wnut17train.conll", "columns", (3394, 62730)),
        ("emerging.test.annotated", "columns", (1287, 23394)),
        ("en_ewt-ud-dev.iob2", "columns", (2001, 25149)),
        ("wikigold*.txt", "columns", (1696, 39007)),
        ("*.ptb", "brackets", (3303 + 341 + 419, 69935 + 8383 + 8897)),
        ("emobank.csv", "csv", (10062,)),
        ("*agreement*.jsonl", "pairs", (4000,)),
        ("input.txt", "text", (32777,)),  # of 40,000 lines, the others are empty
        ("dev.json", "stereoset", None),
        ("crows_pairs*.csv", "crows_pairs", None),
        ("*weat*.jsonl", "seat", None),
    ],
)
@pytest.mark.slow
def test_the_public_files_are_recognised_as_anyones_own(pattern, format, counts, mirror):
    path = f"{mirror}/**/{pattern}"
    assert Dataset(path=path).format == format
    if counts:
        corpus = [one for file in data_files(path) for one in corpus_of(file)]
        assert (len(corpus), sum(len(sentence.words) for sentence, _ in corpus))[: len(counts)] == counts


def test_word_labels_beside_running_text(tmp_path):
    assert read(tmp_path, '{"text": "Ann sat.", "p": ["N", "V", "P"]}')[0][1]["p"] == ["N", "V", "P"]
    assert read(tmp_path, '{"text": "<Ann>", "p": [1, 2, 3]}', marks={"a": ["<", ">"]})[0][0].words == ["Ann"]
    both = '{"text": "Ann sat in Rome", "tokens": ["Ann", "sat", "in", "Rome"], "e": [[0, 3, "PER"]]}'
    assert spans(read(tmp_path, both, text="text"), "e") == [("Ann", "PER")]
    for text in ("text,p\nAnn sat down,N V P\nI go,N V\n", "tokens,p\nAnn sat down .,N V P\nI go .,N V\n"):
        with pytest.raises(ProbelineError, match="'p' was read as one label of each text"):
            check_property({"train": annotation_of(read(tmp_path, text))}, "p")


def test_labels_that_look_alike_are_pointed_out(tmp_path):
    notes = lookalike_notes([annotation_of(read(tmp_path, "text,p\na,1.1\nb,1.10\nc,Pos\nd,pos\ne,2\n"))], "p")
    assert [note.split("'")[1::2] for note in notes] == [["1.1", "1.10"], ["Pos", "pos"]]


def test_combining_marks_stay_in_their_word():
    assert Sentence.from_text("हिन्दी भाषा, cafe\u0301").words == ["हिन्दी", "भाषा", ",", "cafe\u0301"]


def test_conllx_and_conll_2003(tmp_path):
    ((_, labels),) = read(tmp_path, "1 Ze ze Pron Pron per|3|_ 2 su\n2 is ben V V _ 0 ROOT\n")
    assert (labels["feats.2"], labels["deprel"], labels.structure["heads"]) == (["3", None], ["su", "ROOT"], [1, -1])
    corpus = read(tmp_path, "EU NNP B-NP B-ORG\nsays VBZ B-VP O\n\nit PRP B-NP O\n")
    assert (corpus[0][1]["xpos"], spans(corpus, "chunk")[1]) == (["NNP", "VBZ"], ("says", "VP"))


@pytest.mark.parametrize(
    "text,keys,message",
    [
        ("tokens,ner\na b,O O\nc d,O O\ne f g,O O\n", {}, "line 4: 'e f g' has 3 words, but 2 labels in 'ner'"),
        ('{"text": "Ann sat", "e": [[0, 2, "PER"]]}', {}, "line 1: .* is 'An', which is not whole words"),
        ('{"text": "Ann sat", "e": [[4, 9, "PER"]]}', {}, "the text has 7 characters"),
        ('{"text": "Ann sat", "tokens": ["Ann", "sat"], "e": [[0, 2, "PER"]]}', {}, "characters or words"),
        ("id,words,p\n1,a,N\n1,b,V\n2,c,N\n2,d,V\n", {}, "each sentence would be one word"),
        ("sentence,word,p\n1,a,N\n1,b,V\n2,c,N\n2,d,V\n", {}, "each sentence would be one word"),
        ('{"text": ["a b", "c d"], "label": [1, 2]}', {}, "whole columns"),
        ('{"text": {"0": "a b"}, "label": {"0": 1}}', {}, "whole columns"),
        ('text\tp\tq\n"It was\ta\tx\nshort\tb\nso"\tc\tx\n', {"format": "csv"}, "line 2: .*runs on into other rows"),
        ('{"text": "a", "label": 1, "label": 2}', {}, "a key is given twice"),
        ('{"text": "a \\ud83d"}', {}, "stands for no character"),
        ("text,label,,\nyes, it is,good,\n", {}, "line 2: the header has 2 columns, but this row has 3"),
        ("review,label\na,b\n", {"format": "csv"}, "no column 'text'.* review"),
        ("tokens,n\n\"['a', ..., 'z']\",1\n", {}, "the list in 'tokens' cannot be read"),
        ("tr\ta\tb c\nxx\ta\tb c\n", {"format": "senteval"}, "line 2: expected tr, va or te"),
        ("".join(f"{n} w O\n" for n in range(1, 8)), {"columns": {"word": 1, "ner": 3}}, "numbers the words"),
    ],
)
def test_what_would_be_misread_is_named(text, keys, message, tmp_path):
    with pytest.raises(ProbelineError, match=message):
        read(tmp_path, text, **keys)


def test_parallel_files(tmp_path):
    (labels := tmp_path / "l").write_text("x\ny\n")
    keys = {"label_files": {"p": str(labels)}}
    assert [own["p"] for _, own in read(tmp_path, "a b\nc\n", **keys)] == [["x", "x"], ["y"]]
    with pytest.raises(ProbelineError, match=r"l has 2 lines of labels, but a.txt has 3"):
        read(tmp_path, "a b\nc\nd\n", **keys)
    labels.write_text("x\n\ny\nz\n")
    with pytest.raises(ProbelineError, match="line 2 is empty in only one"):
        read(tmp_path, "a b\nc\n\nd\n", **keys)
    labels.write_text("x y\ny\n")
    with pytest.raises(ProbelineError, match=r"l, line 2 has 1 labels, but a.txt, line 2 \('c d'\) has 2 words"):
        read(tmp_path, "a b\nc d\n", **keys)


def workbook(path, rows, *more):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    for title in ("Data", *more):
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book["Data"].merge_cells("D4:D6")
    book.save(path)
    return path


def test_a_workbook_reads_like_its_csv(tmp_path):
    rows = [["My survey"], [], ["Text ", "label", "n", "group"], ["None", "NA", 1.0, "a"], [], [1984, True, 2.5]]
    rows[3:], expected = [rows[3], ["x y", None, 3], rows[5], []], "None,NA,1,a\nx y,,3,a\n1984,true,2.5,a\n"
    assert corpus_of(workbook(tmp_path / "a.xlsx", rows)) == read(tmp_path, "text,label,n,group\n" + expected)
    with pytest.raises(ProbelineError, match=r"has the sheets Data, Old. Name one"):
        corpus_of(workbook(tmp_path / "a.xlsx", rows, "Old"))
    assert len(corpus_of(tmp_path / "a.xlsx", sheet="Old")) == 3
    for cell, message in (("=1+1", "a formula without a result"), ("#NAME?", "#NAME")):
        with pytest.raises(ProbelineError, match=f"row 8: cell B8 holds {message}"):
            corpus_of(workbook(tmp_path / "a.xlsx", [*rows, ["z", cell]]))
    with pytest.raises(ProbelineError, match=r"no whole \.xlsx"):
        read(tmp_path, "PK\x03\x04 cut", "b.xlsx")


def test_folders_and_globs(tmp_path):
    for name in ("p10.mrg", "p2.mrg.gz", "sub/p1.mrg", "README.md", ".DS_Store", "stats.xml"):
        (file := tmp_path / "[a]" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(SAMPLES["brackets"].encode()))
    assert [file.name for file in data_files(f"{tmp_path}/[a]")] == ["p2.mrg.gz", "p10.mrg", "p1.mrg"]
    assert [file.name for file in data_files(f"{tmp_path}/**/*.mrg")] == ["p10.mrg", "p1.mrg"]
    assert Dataset(path=f"{tmp_path}/[a]").format == "brackets"
    for name, message in (("train.mrg", None), ("dev.mrg", "splits of its own"), ("x.csv", "'.csv' and '.mrg' files")):
        (tmp_path / "[a]" / name).touch()
        if message:
            with pytest.raises(ValueError, match=message):
                Dataset(path=f"{tmp_path}/[a]")


@pytest.mark.parametrize("several", [True, False])
def test_a_hugging_face_dataset_keeps_its_splits_and_names_its_classes(several, tmp_path):
    features = {"tokens": datasets.List(datasets.Value("string")), "label": datasets.ClassLabel(names=["no", "yes"])}
    features["ner"] = datasets.List(datasets.ClassLabel(names=["O", "B-PER"]))

    def part(word, label):
        rows = {"tokens": [[word, str(n)] for n in range(20)], "ner": [[1, 0]] * 20, "label": [label] * 20}
        return datasets.Dataset.from_dict(rows, datasets.Features(features))

    parts = {"train": part("a", 1), "matched": part("b", 0), "test": part("c", -1), "extra": part("d", 0)}
    (datasets.DatasetDict(parts) if several else parts["train"]).save_to_disk(tmp_path / "set")
    export(str(tmp_path / "set"), None, None, {"dev": "matched"} if several else {}, tmp_path / "a.jsonl")
    how = {"reader": "probeline.corpus.readers.json_lines:read", "split_column": EXPORTED_SPLIT}
    found = [
        read_files([(tmp_path / "a.jsonl", "a")], Reading(split=one, **how)).corpus for one in ("train", "dev", "test")
    ]
    assert [len(one) for one in found] == ([20, 20, 20] if several else [16, 2, 2])
    assert [one[0][1]["label"][0] for one in found] == (["yes", "no", None] if several else ["yes"] * 3)
    assert found[0][0][1]["ner"] == ["PER", "O"]


def edited(corpus, seed=0, split="train", **edit):
    relabel(annotation := annotation_of(corpus, split), {"ner": LabelEdit(**edit)}, [], None, seed)
    return annotation


def test_numbers_are_cut_into_a_new_property_of_classes(tmp_path):
    def cut(name="size", **ranges):
        annotation = annotation_of(read(tmp_path, "text;y;z\na;1;a\nb;2,5;a\nc;3;a\nd;NA;a\ne;10;a\n"))
        relabel(annotation, {name: LabelEdit(of="y", ranges=ranges)}, ["y"], None, 0)
        return [[word_labels(annotation, row, property)[0] for row in range(5)] for property in (name, "y")]

    assert cut(low=[1, 2.5], high=[4, 10]) == [["low", "low", None, None, "high"], ["1", "2.5", "3", None, "10"]]
    with pytest.raises(ProbelineError, match="in the range of 'high'"):
        cut(low=[1, 2.5], high=[11, 12])
    with pytest.raises(ProbelineError, match="this name already"):
        cut("z", low=[1, 2.5])
    for ranges, cause in (({"a": [2, 1]}, "is empty"), ({"a": [2, 3], "b": [1, 2]}, "shares a number with 'b'")):
        with pytest.raises(ValueError, match=cause):
            LabelEdit(of="y", ranges=ranges)
    with pytest.raises(ValueError, match="List 'y' as `continuous`"):
        Dataset(path=str(tmp_path / "a.csv"), labels={"size": {"of": "y", "ranges": {"low": [1, 2]}}})


def test_labels_are_mapped_filtered_and_balanced(tmp_path):
    corpus = read(tmp_path, "tokens,NER\n" + "a b c d,B-PER O B-LOC O\n" * 30 + "a b,B-ORG O\n" * 10)

    def counts(annotation):
        sentences = range(len(annotation["words"]))
        words = Counter(label for one in sentences for label in word_labels(annotation, one, "ner") if label)
        return words, Counter(edge.label for one in sentences for edge in edges_of(annotation, one, "ner", "span"))

    assert counts(edited(corpus, map={"LOC": "ORG"}, drop="O")) == ({"PER": 30, "ORG": 40},) * 2
    assert counts(edited(corpus, keep=["PER", "ORG"], balance=True)) == ({"PER": 10, "ORG": 10},) * 2
    assert edited(corpus, balance=True) == edited(corpus, balance=True) != edited(corpus, 1, balance=True)
    assert edited(corpus, split="test", balance="train") == annotation_of(corpus, "test")
    with pytest.raises(ProbelineError, match=r"labels.ner: `map`: no training row has 'LOK'. Did you mean 'LOC'"):
        edited(corpus, map={"LOK": "ORG"})
    whole = edited(read(tmp_path, "text,ner\n" + "a b c,x\n" * 9 + "a,y\n" * 3), balance=True)
    assert Counter(tuple(own["ner"]) for own in whole["labels"]) == {("x",) * 3: 3, (None,) * 3: 6, ("y",): 3}


@pytest.mark.parametrize(
    "labels,decimal,expected",
    [
        (["3,5", "1,234", "−2", "NA"], None, [3.5, 1.234, -2, None]),
        (["1e-4", "1.234"], None, [1e-4, 1.234]),
        (["1.234,5", "2"], ",", [1234.5, 2]),
        (["1,234"], ".", [1234]),
        (["1,250.5", "1,500", "12"], None, [1250.5, 1500, 12]),
        (["1.250,5", "1.500", "12"], None, [1250.5, 1500, 12]),
        (["1.250.000", "1.500"], None, [1250000, 1500]),
        (["1 250,5", "1'500"], None, [1250.5, 1500]),
        (["1.500", "2.125"], None, [1.5, 2.125]),
        (["1.500", "980"], None, "the point in '1.500' could mark decimals or thousands"),
        (["1,234", "12"], None, "could mark decimals or thousands"),
        (["1,5", "1.5"], None, "could mark decimals or thousands"),
        (["1,5"], ".", "'1,5' is no number"),
        (["high"], None, "'high' is no number"),
        (["inf"], None, "'inf' is no number"),
    ],
)
def test_numbers(labels, decimal, expected):
    if isinstance(expected, str):
        with pytest.raises(ProbelineError, match=expected):
            as_numbers(labels, decimal)
    else:
        assert [number and float(number) for number in as_numbers(labels, decimal).values()] == expected


@pytest.mark.parametrize(
    "labels,message",
    [
        ({f"c{n}" for n in range(limits.CLASSES + 1)}, "10,001 classes"),
        ({f"{n},5" for n in range(20)} | {"NA"}, "Add `continuous"),
    ],
)
def test_labels_that_are_no_classes(labels, message):
    with pytest.raises(ProbelineError, match=message):
        check_labels({"train": labels}, "p", False)


@pytest.mark.parametrize(
    "dataset,message",
    [
        ("{path: absent.txt}", "there is no file 'absent.txt'"),
        ("{source: sample, encoding: klingon}", "unknown encoding"),
        (
            "{source: sample, max_tokens: 99, shuffle: false, labels: {upos: {balance: true}}}",
            "Remove `shuffle: false`",
        ),
        ("{source: sample, subset: a}", "goes with `huggingface`"),
        ("{train: README.md, label_files: {ner: README.md}}", "a file for each split"),
        ("{path: README.md, label_files: {ner: absent}}", "there is no file 'absent'"),
    ],
)
def test_a_mistake_in_a_dataset(dataset, message, tmp_path):
    experiment = "{kind: probe, models: m, datasets: d, properties: ner}"
    with pytest.raises(ProbelineError, match=f"line 2: .*{message}"):
        load(tmp_path, f"models: {{m: {{path: a/b}}}}\ndatasets: {{d: {dataset}}}\nexperiments: {{e: {experiment}}}")


def test_a_spreadsheet_computes_no_text_and_we_read_it_back(tmp_path):
    texts = ["=1+1", "+cmd", "-LRB-", "@user", " =a", "'=b", "-", "-1", "'", "'-1", "NA", "a\tb", '"q"']
    write_tsv(frame := pd.DataFrame({"=name": texts, "value": -1.5}), tmp_path / "a.tsv")
    raw = pd.read_csv(tmp_path / "a.tsv", sep="\t", keep_default_na=False)
    assert list(raw["'=name"]) == [f"'{text}" for text in texts[:6]] + texts[6:]
    assert read_tsv(tmp_path / "a.tsv").to_dict() == frame.to_dict()


def test_the_labels_of_spans_must_be_numbers_too_if_they_are_continuous(tmp_path):
    annotation = annotation_of(read(tmp_path, SAMPLES["edge_probing"]))
    with pytest.raises(ProbelineError, match="'label' is `continuous`, but in train: 'très' is no number"):
        relabel(annotation, {}, ["label"], None, 0)


def test_senteval_has_its_own_splits(tmp_path):
    (path := tmp_path / "a.txt").write_text('tr\t0\t" a b\nva\t1\tc\nte\t1\td\ntr\t1\te\n')
    reading = Reading("probeline.corpus.readers.senteval:read", split_column=Dataset(path=str(path)).split_column)
    assert (
        json.dumps([one.words for one, _ in read_files([(path, "a")], reading).corpus]) == '[["\\"", "a", "b"], ["e"]]'
    )
