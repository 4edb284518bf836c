"""Any bytes give each parser's consistent result, or our own error. Run as a script, this fuzzes one with atheris."""

import json
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

PARSERS = {
    "csv words": ("tsv", {"format": "csv", "words": "tokens", "sentence_id": "label"}),
    "csv spans": ("csv", {"format": "csv", "span": ["label", "score"]}),
    "csv marks": ("csv", {"format": "csv", "marks": {"a": ["#", "_"]}}),
    "csv numbered": ("csv", {"format": "csv", "columns": {"text": 1, "label": -1}}),
    "recognised": ("columns", {}),
}
SEEDS = [
    '{"text": "Ann sat", "spans": [[0, 3, "PER"], {"start": 4, "end": 7, "label": "V"}], "n": 1.5}\n',
    "tokens,ner,spans\n\"['a' 'b']\",\"[1, 2]\",\"[(0, 1, 'X')]\"\n",
    "text,label,score\nAnn sat,0,3\n",
    "# global.columns = FORM MISC A:B\n# text = 猫 a\n猫\tSpacesAfter=\\s\\u00a0\t1.0\na\tSpaceAfter=No\t_\n",
]


def parsers():
    from samples import SAMPLES

    return {kind: (kind, {"format": {"tsv": "csv"}.get(kind, kind)}) for kind in SAMPLES} | PARSERS


def check(parser, data, folder):
    from pydantic import ValidationError
    from samples import PARALLEL_LABELS, result_of

    from probeline.corpus.numbers import as_numbers
    from probeline.corpus.tables.empty_rows import NO_TEXT
    from probeline.errors import ProbelineError
    from probeline.study.load import load_study

    (kind, keys), path = parsers()[parser], folder / "data.txt"
    path.write_bytes(data)
    (folder / "labels").write_text(PARALLEL_LABELS)
    with suppress(ProbelineError), warnings.catch_warnings(action="ignore"):
        if kind == "config":
            return load_study({}, [path])
        if parser == "recognised":
            from probeline.corpus.config import Dataset

            with suppress(ValidationError):
                kind = Dataset(path=str(path)).format
        result = result_of(kind if kind != "csv" else "tsv", path, **keys)
        json.dumps(result, ensure_ascii=False).encode()  # it can be stored
        for sentence, labels, structure in zip(*result, strict=True) if isinstance(result, tuple) else []:
            if (sentence, labels) == NO_TEXT:
                continue
            count = len(sentence.words)
            assert count == len(sentence.spans) > 0 and all(len(own) == count for own in labels.values())
            assert all(0 <= start < end <= len(sentence.text) for start, end in sentence.spans)
            for spans, _ in (edge for edges in (structure[1] if structure else []) for edge in edges):
                assert all(0 <= start < end <= count for start, end in spans)
            assert all(
                float(one) == float(one)
                for one in as_numbers({*labels.get("score", [])} - {None}, None).values()
                if one
            )


def fuzz(parser, seconds):
    import atheris

    with atheris.instrument_imports(include=["probeline"]):
        import pkgutil

        from samples import SAMPLES

        import probeline.corpus
        import probeline.study.load

        for module in pkgutil.iter_modules(probeline.corpus.__path__, "probeline.corpus."):
            pkgutil.resolve_name(module.name)
    with tempfile.TemporaryDirectory() as name:
        (corpus := Path(name, "corpus")).mkdir()
        kind = parsers()[parser][0]
        seeds = [SAMPLES[kind], *SEEDS, *(SAMPLES.values() if parser == "recognised" else [])]
        for number, seed in enumerate([*seeds, (Path(__file__).parents[1] / "config.yaml").read_text()]):
            (corpus / str(number)).write_text(seed)
        options = [f"-max_total_time={seconds}", "-timeout=20", "-verbosity=0", "-print_final_stats=1"]
        atheris.Setup([sys.argv[0], str(corpus), *options], lambda data: check(parser, data, Path(name)))
        atheris.Fuzz()


if __name__ == "__main__":
    fuzz(*sys.argv[1:])
