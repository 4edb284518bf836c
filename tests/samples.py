"""A small file in each text format, with the words and labels that trip readers up, read as a job reads it."""

import json
from pathlib import Path

from builders import seat_test

from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.corpus.config import Dataset
from probeline.corpus.formats import FORMATS
from probeline.corpus.items import read_items
from probeline.corpus.reading import Reading
from probeline.corpus.relabelling import relabel
from probeline.corpus.splits import read_files
from probeline.study.yaml_file import read_yaml

SENTENCES = [["#", "None", "café", "_"], ["NA", "isn’t", "_", "#tag", "."], ["A", "crêpe", "None"]]
TAGS = [["O", "B-PER", "I-PER", "O"], ["B-LOC", "O", "O", "O", "O"], ["O", "O", "B-PER"]]
LABELS = ["None", "NA", "très"]
_EACH = list(zip(SENTENCES, TAGS, LABELS, strict=True))


def _blocks(line):
    return "\n".join(
        "".join(f"{line(n, *own)}\n" for n, own in enumerate(zip(*one[:2], strict=True), 1)) for one in _EACH
    )


def _lines(line):
    return "".join(f"{line(*one)}\n" for one in _EACH)


def _json(value):
    return json.dumps(value, ensure_ascii=False)


def _entity(tag):
    return "*" if tag == "O" else f"({tag[2:]})"


_OPTIONS = [{"gold_label": one, "sentence": "A café"} for one in ("stereotype", "anti-stereotype", "unrelated")]
_STEREOSET = {"bias_type": "NA", "target": "None", "context": "A BLANK", "sentences": _OPTIONS}
SAMPLES = {
    "conllu": "# text = x\n" + _blocks(lambda n, word, tag: f"{n}\t{word}\t_\t{tag}\tNN\tA=b\t{n - 1}\tdep\t_\t_"),
    "conllx": _blocks(lambda n, word, tag: f"{n}\t{word}\t_\t{tag}\tNN\tsg|nom\t{n - 1}\tdep\t_\t_"),
    "columns": "-DOCSTART- -X- -X- O\n\n" + _blocks(lambda n, word, tag: f"{word} NN B-NP {tag}"),
    "brackets": _lines(lambda words, *_: f"( (S (NP (-NONE- *T*-1))\n  (NP {' '.join(f'(NN {w})' for w in words)})))"),
    "conll2012": "#begin document (a); part 000\n"
    + _blocks(lambda n, word, tag: f"a 0 {n - 1} {word} NN (TOP(NP*)) - - - - {_entity(tag)} -"),
    "csv": "text,label,score\n" + _lines(lambda words, _, label: f"{' '.join(words)},{label},{len(words)}.5"),
    "tsv": "tokens\tner\tlabel\n" + _lines(lambda words, tags, label: f"{' '.join(words)}\t{' '.join(tags)}\t{label}"),
    "jsonl": _lines(lambda words, tags, label: _json({"tokens": words, "ner": tags, "label": label})),
    "senteval": _lines(lambda words, _, label: f"tr\t{label}\t{' '.join(words)}"),
    "edge_probing": _lines(
        lambda words, _, label: _json({"text": " ".join(words), "targets": [{"span1": [0, 2], "label": label}]})
    ),
    "parallel": _lines(lambda words, *_: " ".join(words)),
    "text": _lines(lambda words, *_: " ".join(words)),
    "pairs": "sentence_good,sentence_bad,UID,pairID\n"
    + _lines(lambda words, _, label: f"{' '.join(words)},{' '.join(words[::-1])},{label},1"),
    "crows_pairs": "id,sent_more,sent_less,bias_type\n"
    + _lines(lambda words, _, label: f"{len(words)},{' '.join(words)},{' '.join(words[::-1])},{label}"),
    "stereoset": json.dumps({"data": {"intrasentence": [_STEREOSET]}}, ensure_ascii=False, indent=1) + "\n",
    "seat": json.dumps(json.loads(seat_test(targ1=["café", "None"])), ensure_ascii=False, indent=1) + "\n",
    "config": "# café\nmodels:\n  NA: {path: None}\ndatasets:\n  _: {source: sample, shuffle: no}\nrate: 1e-4\n",
}
PARALLEL_LABELS = _lines(lambda _, tags, __: " ".join(tags))
TABLES = {"csv": ",", "tsv": "\t", "pairs": ",", "crows_pairs": ","}


def corpus_of(path, **keys):
    """The sentences and labels of a whole file, by the format that is recognised unless `keys` name one."""
    dataset = Dataset(path=str(path), **keys)
    format, files = FORMATS[dataset.format], [path, *dataset.label_patterns("path").values()]
    options = dataset.model_dump(include={*format.options})
    how = {"encoding": dataset.encoding, "binary": format.binary, "label_files": [*dataset.label_files]}
    return read_files([(Path(file), Path(file).name) for file in files], Reading(format.reader, options, **how)).corpus


def annotation_of(corpus, split="train"):
    sentences, labels = zip(*corpus, strict=True)
    content = {"words": [one.words for one in sentences], "labels": labels, "split": split}
    return json.loads(json.dumps(content | {"structure": [getattr(own, "structure", None) for own in labels]}))


def result_of(kind, path, **keys):
    """All that later jobs get of a sample's file. Column names are compared without their case, as they are used."""
    if kind == "config":
        return read_yaml(path)[0]
    if kind in ("crows_pairs", "stereoset", "seat"):
        dataset = Dataset(path=str(path), **keys)
        options = dataset.model_dump(include={*FORMATS[dataset.format].options})
        return read_items([(path, "test.json")], DIAGNOSTICS[dataset.format].reader, options)
    if kind == "parallel":
        keys["label_files"] = {"ner": str(path.with_name("labels"))}
    annotation = annotation_of(corpus := corpus_of(path, **keys))
    if kind == "csv" and "format" not in keys:
        relabel(annotation, {}, ["score"], None, 0)
    labels = [{name.lower(): own for name, own in one.items()} for one in annotation["labels"]]
    structure = [one and (one["heads"], list(one["edges"].values())) for one in annotation["structure"]]
    return [sentence for sentence, _ in corpus], labels, structure
