"""What the installed probeline reads from a results folder, and which config keys it knows.

Run under the pinned release, it writes recorded.json. The tests call the same functions under today's code.
"""

import hashlib
import json
from pathlib import Path

import h5py
import numpy as np

from probeline.api import Dump, Edit, Results
from probeline.store.measures import read_measures
from probeline.store.records import read_json, read_record
from probeline.store.table import read_agreement, read_examples, read_table, read_verdicts
from probeline.store.tsv import read_tsv
from probeline.study.config import Study


def checksum(value):
    text = json.dumps(value, sort_keys=True, default=lambda array: np.asarray(array).tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def by_part(parts):
    """A checksum for each column, array or key, so that a later reader may add some."""
    return {name: checksum(part) for name, part in parts.items() if name != "format_version"}


def of_dump(folder):
    dump = Dump(folder)
    columns = {name: getattr(dump, name) for name in ("sentence", "word", "token", "target")}
    read = {f"read {layer}": dump.read(layer) for layer in dump.widths}
    streamed = {f"stream {layer}": np.asarray(dump.stream(layer)) for layer in dump.widths}
    return by_part(columns | read | streamed | dump.info)


def of_record(path):
    with h5py.File(path) as file:
        record = read_record(path, file.attrs["format"].removeprefix("probeline-"))
    return by_part(record.arrays | {f"info {key}": part for key, part in record.info.items()})


def of_table(path):
    rows, provenance = read_table(path)
    measured = [
        [result.estimate, result.measure.influence, result.measure.units, result.measure.verdicts]
        for result in read_measures(path)
    ]
    return by_part(dict(rows.items()) | {f"provenance {key}": part for key, part in provenance.items()}) | {
        "measures": checksum(measured)
    }


def of_file(path):
    """None for what has no reader: pictures, LaTeX, a trained model's own files and a dump's shards."""
    beside_table = {"verdicts.tsv": read_verdicts, "examples.tsv": read_examples, "agreement.tsv.gz": read_agreement}
    if path.name == "index.h5":
        return of_dump(path.parent)
    if path.suffix == ".h5" and not path.name.startswith("shard-"):
        return of_record(path)
    if path.suffix == ".json" and (format := json.loads(path.read_bytes()).get("format")):
        return by_part(read_json(path, format.removeprefix("probeline-")))
    if path.suffix == ".tsv" and path.parent.name == "tables":
        return of_table(path)
    if path.name in beside_table:
        return by_part(beside_table[path.name](path.parent.with_suffix(".tsv")))
    if ".tsv" in path.suffixes:
        return by_part(read_tsv(path))
    return None


def stored(project):
    files = sorted(file for file in (project / "results").rglob("[!.]*") if file.is_file())
    return {file.relative_to(project).as_posix(): values for file in files if (values := of_file(file))}


def rows(project):
    """What `Results.rows` gives."""
    results = Results(project / "results" / "study")
    return {
        f"{experiment} {split}": checksum(results.rows(experiment, split, layer))
        for experiment, layer in (("where", 2), ("used", "head"), ("given", -1))
        for split in ("train", "dev", "test")
    }


def edited(project):
    """One vector under each stored edit. These are computed, and so equal only up to rounding."""
    vector, results = np.linspace(-1, 1, 16, dtype=np.float32)[None], Results(project / "results" / "study")
    edits = {file.name: Edit.load(file, layer=1) for file in sorted(project.glob("results/cache/*ers/*.h5"))}
    edits |= {method: results.eraser("used", method, layer="head") for method in ("leace", "inlp")}
    return {name: edit.apply(vector)[0].tolist() for name, edit in edits.items()}


def config_keys():
    """Each key as a dotted path, and each word that it takes as `path=word`."""
    schema = Study.model_json_schema()

    def below(node, path):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        yield from (f"{path}={word}" for word in node.get("enum", [node["const"]] if "const" in node else []))
        properties = node.get("properties", {})
        variant = "".join(f"[{properties[key].get('const', '')}]" for key in ("kind", "method") if key in properties)
        for key, child in properties.items():
            yield f"{path}{variant}.{key}"
            yield from below(child, f"{path}{variant}.{key}")
        children = [*node.get("anyOf", []), *node.get("oneOf", []), *node.get("patternProperties", {}).values()]
        for child in (*children, node.get("items"), node.get("additionalProperties")):
            if isinstance(child, dict):
                yield from below(child, path)

    return sorted({key.lstrip(".") for key in below(schema, "")})


if __name__ == "__main__":
    here = Path.cwd()
    recorded = {"stored": stored(here), "rows": rows(here), "edited": edited(here), "config_keys": config_keys()}
    Path("recorded.json").write_text(json.dumps(recorded, indent=1))
