"""Existing activations, written as NeuroX and structural-probes write them."""

import json
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from builders import sample, value
from test_config import load
from workspace import Workspace, jobs_in

from probeline.api import Results
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError
from probeline.models.given.files import describe, opened
from probeline.models.given.matching import match, rows_of
from probeline.models.given.pairing import vector_files
from probeline.models.row_settings import RowSettings
from probeline.models.selection import Selection
from probeline.store.table import read_table

WORDS = [text.split() for text in ["We don't feed goats", "a b", "a b", *(f"unaffable no {n}" for n in range(9))]]
NUMBERS = [10, 2, 0]
TEXT = {"sentences": [Sentence.from_words(WORDS[n]).stored for n in NUMBERS], "numbers": NUMBERS}
TEXT["source_lengths"] = list(map(len, WORDS))
TEXT["source_counts"] = [2, 8, 2]


def vectors(lengths):
    return [np.random.default_rng(n).standard_normal((2, length, 3), np.float32) for n, length in enumerate(lengths)]


def write(path, arrays, texts=None):
    with h5py.File(path, "w") as file:
        for number, array in enumerate(arrays):
            file[str(number)] = array
        if texts:
            seen, index = Counter(), {}
            for number, text in enumerate(map(" ".join, texts)):
                seen[text] += 1
                index[text + (f" (Occurrence {seen[text]})" if seen[text] > 1 else "")] = str(number)
            file.create_dataset("sentence_to_index", (1,), h5py.string_dtype())[0] = json.dumps(index)
    return path


def rows(path, format, kind="word", aligner=None, **settings):
    with opened(list(map(str, path if isinstance(path, list) else [path])), format) as file:
        matches = match(file, format, kind, TEXT, aligner)
        selection = Selection((one.pieces for one in matches), RowSettings(**{"rows": "word"} | settings))
        return rows_of(selection, matches, range(len(selection.rows)), kind == "sentence")


def test_word_vectors_reach_their_words_in_each_format(tmp_path):
    arrays = vectors(map(len, WORDS))
    expected = np.hstack([arrays[n] for n in NUMBERS])
    np.save(tmp_path / "a.npy", np.hstack(arrays))
    assert (rows(tmp_path / "a.npy", "array") == expected).all()
    assert (rows(write(tmp_path / "s.h5", arrays), "structural") == expected).all()
    assert (rows(write(tmp_path / "n.h5", arrays, WORDS), "neurox") == expected).all()
    arrays[2] = arrays[1]  # a text has the same vectors each time; NeuroX's files can be in any order
    neurox = write(tmp_path / "n.h5", arrays[::-1], WORDS[::-1])
    assert (rows(neurox, "neurox") == np.hstack([arrays[n] for n in NUMBERS])).all()
    assert np.allclose(rows(neurox, "neurox", rows="sentence", pool="mean")[:, 2], arrays[0].mean(axis=1))
    np.save(tmp_path / "b.npy", np.arange(12.0)[:, None])
    assert rows(tmp_path / "b.npy", "array", "sentence", rows="sentence", pool="last").ravel().tolist() == NUMBERS


@pytest.mark.parametrize("bare", [True, False])
def test_pieces_are_pooled_whether_or_not_punctuation_was_split_off(bare, model_of, tmp_path):
    model = model_of("bert")
    split = model.tokenizer.backend_tokenizer.model.tokenize if bare else model.tokenizer.tokenize
    counts = [[len(split(word)) for word in words] for words in WORDS]
    arrays = vectors([sum(own) + 2 for own in counts])
    parts = [np.split(arrays[n][:, 1:-1], np.cumsum(counts[n])[:-1], axis=1) for n in NUMBERS]
    found = rows(path := write(tmp_path / "s.h5", arrays), "structural", "piece", model.aligner)
    assert np.allclose(found, np.stack([word.mean(axis=1) for own in parts for word in own], axis=1))
    first = rows(path, "structural", "piece", model.aligner, rows="sentence", pool="cls")
    assert (first[:, 0] == arrays[10][:, 0]).all()
    with pytest.raises(ProbelineError, match=r"has \d+ vectors for sentence \d+, but .* pieces.*`tokenizer`"):
        rows(path, "structural", "piece", model_of("gpt2").aligner)


def test_a_sentence_with_other_counts_is_named_with_both(tmp_path):
    path = write(tmp_path / "s.h5", vectors([5, *map(len, WORDS[1:])]))
    with pytest.raises(ProbelineError, match="has 5 vectors for sentence 0, but 'We don't feed goats' has 4 words"):
        rows(path, "structural")


def test_a_dump_of_other_text_or_another_shape_is_refused(tmp_path):
    arrays = vectors(map(len, WORDS))
    np.save(tmp_path / "a.npy", np.hstack(arrays[1:]))
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    (tmp_path / "cut.h5").write_bytes(write(tmp_path / "s.h5", arrays).read_bytes()[:3000])
    for path, format, message in [
        (write(tmp_path / "n.h5", arrays, [["They", *WORDS[0][1:]], *WORDS[1:]]), "neurox", "lacks the sentence 'We"),
        (write(tmp_path / "few.h5", arrays[:-1]), "structural", "has 11 sentences, but the dataset has 12"),
        (tmp_path / "a.npy", "array", "has 31 vectors, but the dataset has 35 words"),
        (tmp_path / "s.h5", "neurox", "no readable `sentence_to_index`"),
        (tmp_path / "cut.h5", "structural", "no whole HDF5 file"),
        (tmp_path / "objects.npy", "array", "no whole .npy file"),
    ]:
        with pytest.raises(ProbelineError, match=message):
            rows(path, format)
    with pytest.raises(ProbelineError, match=r"2 layers of width 3, but .* 1 layers"):
        describe([str(tmp_path / "s.h5"), str(write(tmp_path / "one.h5", [arrays[0][0]]))], "structural", None, 0)


@pytest.mark.parametrize(
    "experiment,message",
    [
        ("kind: amnesic", "Write `behaviour: none`"),
        ("kind: amnesic, behaviour: none, draws: 3", "only fitted and tested"),
        ("kind: probe, views: masked", "a masked view runs the model"),
        ("kind: probe, probes: attention", "`attention` runs the model"),
        ("kind: probe", "Write `d: {train: a file, dev: a file, test: a file}`"),
    ],
)
def test_what_needs_a_model(experiment, message, tmp_path):
    text = "models: {m: {activations: {format: neurox, first_layer: 0, files: {d: a.h5}}}}\n"
    text += "datasets: {d: {source: sample}}\n"
    with pytest.raises(ProbelineError) as error:
        load(tmp_path, text + f"experiments: {{e: {{models: m, datasets: d, properties: upos, {experiment}}}}}")
    assert message in str(error.value)


@pytest.mark.slow
def test_probing_and_erasing_without_a_model(tmp_path):
    """Layer 1 is noise, and layer 2 tells nouns. The labels come from a parallel file, and are edited."""
    corpus = sample("train")[:400]
    (tmp_path / "words").write_text("".join(" ".join(one.words) + "\n" for one, _ in corpus))
    (tmp_path / "tags").write_text("".join(" ".join(own["upos"]) + "\n" for _, own in corpus))
    arrays = [np.random.default_rng(n).standard_normal((2, len(one.words), 6)) for n, (one, _) in enumerate(corpus)]
    for array, (_, own) in zip(arrays, corpus, strict=True):
        array[1, :, 0] += 12 * np.equal(own["upos"], "NOUN")
    write(tmp_path / "a.h5", arrays)
    on = {"models": "=net", "datasets": "d", "properties": "tag"}
    labels = {"tag": {"map": {"NOUN": "=$N_<b>&"}, "keep": ["=$N_<b>&", "VERB"], "balance": True}}
    config = {
        "models": {
            "=net": {
                "activations": {"format": "structural", "vectors": "word", "first_layer": 1, "files": {"d": "a.h5"}}
            }
        },
        "datasets": {"d": {"path": "words", "label_files": {"tag": "tags"}, "max_tokens": 10**6, "labels": labels}},
        "experiments": {
            "where": {"kind": "probe", **on, "measures": ["macro_f1"]},
            "gone": {
                "kind": "amnesic",
                **on,
                "behaviour": "none",
                "erasers": "leace",
                "layers": "all",
                "probe_seeds": 2,
            },
            "again": {"kind": "reliability", "experiments": "gone"},
        },
        "compute": {"threads": 1},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    space = Workspace(tmp_path)
    assert "a.h5 fits 40 dev sentences: layers 1, 2 (by their place in the file), width 6" in space.run(
        "overview", "all"
    )
    table, about = read_table(space.table("where"))
    assert value(table, metric="accuracy", condition="majority") == 50
    assert value(table, metric="accuracy", condition="probe", layer="2") == 100
    assert value(table, metric="accuracy", condition="probe", layer="1") < 65
    assert (
        set(table.model) == {"=net"}
        and "=$N_<b>&" in set(table.group)
        and "\t=" not in space.table("where").read_text()
    )
    assert set(table.layer_numbering) == {"place in the file"}
    captions = json.loads((tmp_path / "results/study/figures/where/captions.json").read_bytes())["captions"]
    assert captions and all("by their place in the file" in caption for caption in captions.values())
    assert "by their place in the file" in (tmp_path / "results/study/latex/methods.tex").read_text()
    assert any("no baseline with random weights" in note for note in about["notes"])
    assert any("train was balanced" in note for note in about["notes"])
    at = {"layer": "2", "split": "held_back", "probe_seed": "0"}
    erased = read_table(space.table("gone")).rows
    assert (
        value(erased, metric="probe_accuracy_before", **at)
        == 100
        > 65
        > value(erased, metric="probe_accuracy_after", **at)
    )
    page = (tmp_path / "results/study/report.html").read_text()
    assert "Can it be erased?" in page and "Fresh probes before and after erasure" in page and "<b>" not in page
    space.config["datasets"]["d"]["labels"]["tag"]["balance"] = False
    space.save()
    assert {job.partition(":")[0] for job in jobs_in(space.run("-n"))} & {"relabel", "parse", "given_activations"} == {
        "relabel"
    }


def test_several_files_read_as_their_concatenation(tmp_path):
    arrays, cuts = vectors(map(len, WORDS)), [slice(0, 2), slice(2, 10), slice(10, 12)]
    expected = np.hstack([arrays[n] for n in NUMBERS])
    for n, cut in enumerate(cuts):
        np.save(tmp_path / f"{n}.npy", np.hstack(arrays[cut]))
        write(tmp_path / f"{n}.h5", arrays[cut])
        write(tmp_path / f"{n}.hdf5", arrays[cut], WORDS[cut])
    for format, suffix in (("array", "npy"), ("structural", "h5"), ("neurox", "hdf5")):
        assert (rows([tmp_path / f"{n}.{suffix}" for n in range(3)], format) == expected).all()
    with pytest.raises(ProbelineError, match=r"1\.npy has 23 vectors, but its data file has 6 words"):
        rows([tmp_path / f"{n}.npy" for n in (1, 0, 2)], "array")


def study_of(names, files="all.npy", keys="format: array, vectors: sentence, first_layer: 0"):
    for name in names:
        Path("parts", name).parent.mkdir(parents=True, exist_ok=True)
        Path("parts", name).write_text("text,y\nSome words.,a\n")
    Path("all.npy").touch()
    text = f"models: {{m: {{activations: {{{keys}, files: {{d: '{files}'}}}}}}}}\ndatasets: {{d: {{path: parts}}}}\n"
    return load(
        Path.cwd(), text + "experiments: {e: {kind: probe, models: m, datasets: d, properties: y, rows: sentence}}"
    )


@pytest.mark.parametrize(
    "names", [["part2.csv", "part10.csv"], ["a.csv", "B.csv"], ["a/z.csv", "a-b/y.csv"], ["x.csv", "x-2.csv"]]
)
def test_one_file_of_vectors_is_refused_where_the_order_is_in_doubt(names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for format in ("array, vectors: sentence", "structural, vectors: word"):
        with pytest.raises(ProbelineError, match=r"line 1: .*files.d: .*does not say whether .*'vectors/\{name\}.npy'"):
            study_of(names, keys=f"format: {format}, first_layer: 0")
    assert study_of(names, keys="format: neurox, first_layer: 0").models["m"].activations


def test_one_file_of_vectors_serves_files_of_one_plain_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = study_of([f"part{n:02}.csv" for n in range(1, 13)])
    assert vector_files("all.npy", study.datasets["d"], "path") == [Path("all.npy")]


def test_each_data_file_needs_the_vectors_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, wanted = ["news/1.5.csv", "web/1.5.csv"], [Path("v/news/1.5.npy"), Path("v/web/1.5.npy")]
    for file in wanted:
        with pytest.raises(ProbelineError, match=f"there is no file '{file}' for parts/"):
            study_of(names, "v/{name}.npy")
        file.parent.mkdir(parents=True)
        file.touch()
    assert vector_files("v/{name}.npy", study_of(names, "v/{name}.npy").datasets["d"], "path") == wanted


@pytest.mark.parametrize(
    "keys,message",
    [
        ("lowercases: true", "say which layers"),
        ("layers: [0, 6], first_layer: 0", "`first_layer` alone"),
        ("layers: [6, 6]", "named twice"),
        ("layers: all", "names no layers"),
    ],
)
def test_the_layers_must_be_stated_once(keys, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ProbelineError, match=message):
        study_of(["a.csv"], keys=f"format: array, vectors: sentence, {keys}")


def test_layers_that_are_not_named_are_marked_unless_there_is_just_one(tmp_path):
    np.save(three := str(tmp_path / "three.npy"), np.zeros((3, 5, 2)))
    np.save(one := str(tmp_path / "one.npy"), np.zeros((5, 2)))
    for path, layers, first, held, by_place in [
        (three, [0, 6, 12], None, [0, 6, 12], False),
        (three, None, 1, [1, 2, 3], True),
        (one, None, 7, [7], False),
    ]:
        manifest = describe([path], "array", layers, first)
        assert (manifest["held_layers"], manifest["layers_by_place"]) == (held, by_place)
    with pytest.raises(ProbelineError, match=r"has 3 layers, but `activations\.layers` names 2"):
        describe([three], "array", [0, 6], None)


@pytest.mark.slow
def test_an_array_for_each_of_twelve_files_with_named_layers(tmp_path):
    """Labels are coins, which only layer 6 tells. It is stored last."""
    random = np.random.default_rng(0)
    (tmp_path / "parts").mkdir()
    for part in range(1, 13):
        labels, array = random.integers(2, size=50 + part), random.normal(size=(3, 50 + part, 4))
        lines = [f"text {part} {row},{'ab'[label]}\n" for row, label in enumerate(labels)]
        (tmp_path / f"parts/part{part}.csv").write_text("text,y\n" + "".join(lines))
        array[2] += 8 * labels[:, None]
        np.save(tmp_path / f"vectors-part{part}.npy", array)
    given = {"format": "array", "vectors": "sentence", "layers": [12, 0, 6], "files": {"d": "vectors-{name}.npy"}}
    config = {
        "models": {"m": {"activations": given}},
        "datasets": {"d": {"path": "parts"}},
        "experiments": {"e": {"kind": "probe", "models": "m", "datasets": "d", "properties": "y", "rows": "sentence"}},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    space = Workspace(tmp_path)
    assert "layers 12, 0, 6, width 4" in space.run("overview", "all")
    table = read_table(space.table("e")).rows
    scores = {layer: value(table, metric="accuracy", condition="probe", layer=layer) for layer in ("0", "6", "12")}
    assert scores["6"] == 100 and max(scores["0"], scores["12"]) < 70
    assert set(table.layer) == {"", "0", "6", "12"} and set(table.layer_numbering) == {""}
    assert "place in the file" not in (tmp_path / "results/study/report.html").read_text()
    results = Results(tmp_path / "results/study")
    assert (results.rows("e", "test", layer=-1)[0] == results.rows("e", "test", layer=12)[0]).all()
    with pytest.raises(ProbelineError, match=r"no layer 1\. Choose from"):
        results.rows("e", "test", layer=1)
