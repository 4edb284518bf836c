"""The tidy table of an experiment, with its per-item files and provenance (see docs/formats.md)."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from probeline.errors import Damaged, ProbelineError
from probeline.files import atomic
from probeline.redaction import redacted
from probeline.store.contents import StudiedModel, TableProvenance
from probeline.store.measures import Measured, write_measures
from probeline.store.records import Record, read_json, unreadable, write_json, write_record
from probeline.store.tsv import read_tsv, write_tsv

RUN = ["seed", "checkpoint", "probe_seed"]
KEY = [
    "model",
    "dataset",
    "split",
    "property",
    "layer",
    "view",
    "method",
    "condition",
    "group",
    "step",
    "train_dataset",
    "position",
    "probed_layer",
    "family",
    *RUN,
    "eraser",
    "experiment",
    "measure",
    "versus",
    "layer_numbering",
    "metric",
]
NUMBERS = ["value", "ci_low", "ci_high", "n"]
VERDICT_KEY = ["model", "dataset", "split", "property", "layer", "view", "method", "train_dataset", "position"]
VERDICT_COLUMNS = [*VERDICT_KEY, "family", *RUN, "verdict", "reason", "warning", "p_value"]
MOST_MEMBERS = 3
_ROWS = "rows"
EXAMPLE_COLUMNS = [*VERDICT_KEY, "family", *RUN, "sentence", "target", "vanilla", "amnesic", "random_matched"]
WITNESS_NUMBERS = ["probe_accuracy", "excess_damage", "effect_share"]
WITNESS_COLUMNS = ["model", "family", *RUN, "dataset", "property", "layer", "position", "encoded", "needed", "enough"]
WITNESS_COLUMNS += ["answer", "experiment", "eraser", "method", *WITNESS_NUMBERS]
VERDICTS, EXAMPLES, AGREEMENT, WITNESSES = "verdicts.tsv", "examples.tsv", "agreement.tsv.gz", "witnesses.tsv"


class Table(NamedTuple):
    rows: pd.DataFrame
    """Key columns are text, and empty where they do not apply."""
    provenance: TableProvenance


class Tabulated(NamedTuple):
    table: Table
    items: dict[str, pd.DataFrame]
    """The per-item tables, by file name."""
    measures: Sequence[Measured]
    probes: Mapping[str, Record] = {}
    """The saved probes, by file name."""


def write_table(
    path: Path,
    table: Table,
    items: dict[str, pd.DataFrame],
    measures: Sequence[Measured] = (),
    probes: Mapping[str, Record] | None = None,
) -> None:
    """Write `path`, and the folder of the same name without `.tsv`."""
    rows = table.rows.reindex(columns=KEY + NUMBERS).astype({"n": "Int64"})
    rows[KEY] = rows[KEY].astype(object).fillna("")
    rows.loc[rows.model.isin(counted_models(table.provenance)), "layer_numbering"] = "place in the file"
    if rows.duplicated(KEY).any():
        raise ValueError(f"rows share a key:\n{rows[rows.duplicated(KEY)]}")
    with atomic(path) as tsv, atomic(path.with_suffix("")) as folder:
        folder.mkdir()
        for name, frame in items.items():
            write_tsv(frame, folder / name)
        if measures:
            write_measures(folder, measures)
        for name, probe in (probes or {}).items():
            write_record(folder / name, "saved", probe, {"versions": table.provenance["versions"]})
        write_tsv(rows, tsv)
        plain = {_ROWS: tsv} | {name: folder / name for name in items if name.endswith(".tsv")}  # gzip has a checksum
        checksums = {name: _checksum(file) for name, file in plain.items()}
        write_json(folder / "provenance.json", "table", _shareable(table.provenance, rows) | {"checksums": checksums})


def _shareable(provenance: TableProvenance, rows: pd.DataFrame) -> TableProvenance:
    """Make the provenance fit to share.

    A name that the rows hold must still be found in the provenance, even if it looks like a path.
    """
    return redacted(provenance, {name for column in KEY for name in rows[column].unique()})


def _checksum(file: Path) -> str:
    """Return a checksum that stays the same if git changes the line ends."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _require_whole(table: Path, file: Path) -> TableProvenance:
    """Check that a table's file is whole, and return the table's provenance.

    The provenance from an older release has no checksums, so only a cut line can be detected there.
    """
    provenance = read_json(table.with_suffix("") / "provenance.json", "table")
    expected = provenance.get("checksums", {}).get(_ROWS if file == table else file.name)
    if file.is_file():
        content = file.read_bytes()
        if _checksum(file) != expected if expected else not content.endswith(b"\n") or b"\0" in content:
            raise Damaged(f"{file} was cut short or changed. Run the study again, or restore the file.", file)
    return provenance


def experiments_in(folder: Path) -> list[str]:
    """List the experiments that have a table in a study's folder."""
    if not (names := sorted(file.stem for file in folder.glob("tables/*.tsv") if file.with_suffix("").is_dir())):
        raise ProbelineError(
            f"{folder} has no tables/*.tsv with their folders. Name a study's folder, as in results/example."
        )
    return names


def read_outline(folder: Path) -> dict[str, Any]:
    """Read what the study's last report was made of. A folder can also hold the tables of removed experiments."""
    found, stored = experiments_in(folder), folder / "tables" / "study.json"
    outline = read_json(stored, "outline") if stored.exists() else {}
    return outline | {
        "name": outline.get("name", folder.resolve().name),
        "experiments": outline.get("experiments", found),
    }


def read_table(path: str | Path) -> Table:
    path = Path(path)
    provenance = _require_whole(path, path)
    if (rows := _read_tsv(path, KEY + NUMBERS, NUMBERS)).empty:
        raise unreadable(path, "it has no rows")
    return Table(rows, provenance if "checksums" in provenance else _shareable(provenance, rows))


def read_verdicts(path: str | Path) -> pd.DataFrame:
    """Read the verdicts of the amnesic or interchange experiment whose table is at `path`."""
    _require_whole(Path(path), file := Path(path).with_suffix("") / VERDICTS)
    return _read_tsv(file, VERDICT_COLUMNS, ["p_value"])


def read_witnesses(path: str | Path) -> pd.DataFrame:
    """Read what probe, erasure and swap say of each place, from the interchange experiment whose table is at `path`."""
    _require_whole(Path(path), file := Path(path).with_suffix("") / WITNESSES)
    return _read_tsv(file, WITNESS_COLUMNS, WITNESS_NUMBERS)


def read_examples(path: str | Path) -> pd.DataFrame:
    """Read the predictions before and after erasure, from the amnesic experiment whose table is at `path`."""
    _require_whole(Path(path), file := Path(path).with_suffix("") / EXAMPLES)
    return _read_tsv(file, EXAMPLE_COLUMNS, []) if file.exists() else pd.DataFrame(columns=EXAMPLE_COLUMNS)


def read_agreement(path: str | Path) -> pd.DataFrame:
    """Read the kappa between each pair of runs, from the reliability experiment whose table is at `path`."""
    columns, file = [*KEY, "other_seed", "other_checkpoint", "kappa"], Path(path).with_suffix("") / AGREEMENT
    return _read_tsv(file, columns, ["kappa"]) if file.exists() else pd.DataFrame(columns=columns)


def family_of(rows: pd.DataFrame) -> pd.Series:
    """Return each row's family. A single model is its own family."""
    return rows.family.where(rows.family != "", rows.model)


def fitted_on(rows: pd.DataFrame) -> pd.Series:
    """Return the dataset on which each row's probe or eraser was fitted."""
    return rows.train_dataset.where(rows.train_dataset != "", rows.dataset)


def fitted_dataset(cell: Mapping[str, Any]) -> str:
    """The same for one cell."""
    return cell.get("train_dataset") or cell["dataset"]


def first_fits(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows or verdicts of the first probe seed."""
    return of_probe_seed(rows, "0")


def of_probe_seed(rows: pd.DataFrame, seed: str) -> pd.DataFrame:
    return rows[rows.probe_seed.isin(["", seed])]


def _families(provenance: TableProvenance) -> dict[str, dict[str, str]]:
    """The checkpoint of each member."""
    families: dict[str, dict[str, str]] = {}
    for name, model in provenance["models"].items():
        families.setdefault(model["config"].get("family") or name, {})[name] = model["config"].get("checkpoint", "")
    return families


def final_models(provenance: TableProvenance) -> dict[str, str]:
    """The family of each model that is at its last checkpoint."""
    members = _families(provenance).items()
    return {name: family for family, steps in members for name in steps if steps[name] == [*steps.values()][-1]}


def models_of(provenances: Sequence[TableProvenance]) -> dict[str, StudiedModel]:
    """The models of several tables. A family's last checkpoint stays its last, even if one table has only that."""
    models = {name: model for provenance in provenances for name, model in provenance["models"].items()}
    final = {name for provenance in provenances for name in final_models(provenance)}
    families = _families({"models": models}).values()
    return {name: models[name] for members in families for name in sorted(members, key=final.__contains__)}


def counted_models(provenance: TableProvenance) -> list[str]:
    """List the existing activations whose layers are numbered by position, since the config does not name them."""
    return [name for name, model in provenance.get("models", {}).items() if model.get("layers_by_place")]


def numbering_remark(models: Sequence[str]) -> str:
    """Return the remark that ends a caption which shows the layers of these counted models."""
    remark = f" The layers of {', '.join(models)} are numbered by their place in the file, and not as in the model."
    return remark if models else ""


def drawn_models(provenance: TableProvenance) -> list[str]:
    """The models that get figures of their own. In a large family, that is the first seed at the last checkpoint."""
    final = final_models(provenance)
    return [
        name
        for members in _families(provenance).values()
        for name in (members if len(members) <= MOST_MEMBERS else [member for member in members if member in final][:1])
    ]


def _read_tsv(path: Path, columns: list[str], numbers: list[str]) -> pd.DataFrame:
    kinds = dict.fromkeys(columns, str) | dict.fromkeys(numbers, float)
    rows = read_tsv(path, dtype=kinds, na_values={column: [""] for column in numbers})
    return rows.reindex(columns=columns, fill_value="")  # a file may lack key columns that it has no use for
