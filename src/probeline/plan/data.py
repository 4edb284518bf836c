"""The jobs that bring in a study's corpora and items."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from probeline.config.catalogue import PACKAGE, Entry, File
from probeline.config.data_files import data_files, files_in
from probeline.config.datasets import Dataset
from probeline.config.formats import FORMATS
from probeline.config.model_files import model_folder
from probeline.config.scoring import DIAGNOSTICS
from probeline.config.shares import SPLITS, WHOLE, Split
from probeline.config.study import Study
from probeline.plan.graph import Graph

SAMPLE = "bundled sample"
"""The name of a dataset that every study has."""


class _Files(NamedTuple):
    """What a job needs to read a dataset's files."""

    title: str
    inputs: dict[str, Any]
    settings: dict[str, Any]
    context: dict[str, Any]


class Data:
    """Readable names come from a file or a hub id, never from the study's own name for it, so studies share jobs."""

    def __init__(self, study: Study, graph: Graph) -> None:
        self._study, self._graph = study, graph
        self.corpus, self.items = cache(self._corpus), cache(self._items)
        self.datasets = {SAMPLE: Dataset(source="sample")} | study.datasets
        self.read: dict[str, dict[str, Any]] = {"corpus": defaultdict(dict), "items": {}}
        """By dataset, the labels of each split that is planned, and the items."""

    def describe_dataset(self, name: str) -> dict[str, Any]:
        dataset = self.datasets[name]
        credit = dataset.entry.model_dump(include={"title", "licence", "citation", "caveat"}) if dataset.entry else {}
        return {"config": dataset.model_dump(mode="json", exclude_defaults=True), **credit}

    def _by_content(self, paths: list[Path]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Settings and context. Not Snakemake inputs: a time stamp can both miss and invent a change."""
        checksums = [self._graph.fingerprints.content(path.expanduser()) for path in paths]
        return {"sha256": checksums}, {"paths": list(map(str, paths))}

    def _download(self, entry: Entry, file: File, title: str | None = None) -> str:
        settings = {"url": f"{entry.base}{file.url}", "sha256": file.sha256}
        return self._graph.add("download", [title or Path(str(file.url)).stem], {}, settings)["file"]

    def _exported(self, dataset: Dataset, path: str) -> _Files:
        settings, title = dataset.model_dump(include={"subset", "revision", "splits"}), Path(path).name
        if folder := model_folder(path):
            files = [file for file in files_in(folder) if not file.name.startswith("cache-")]
            settings["files"] = {str(one.relative_to(folder)): self._graph.fingerprints.content(one) for one in files}
        else:
            settings["id"] = path
        file = self._graph.add("export", [title], {}, settings, {"path": path})["file"]
        return _Files(title, {"files": [file]}, {}, {"shown": [f"{path} (exported as {file})"]})

    def _files(self, dataset: Dataset, source: str) -> _Files:
        """`source` is a split, or `path`."""
        if dataset.huggingface:
            return self._exported(dataset, dataset.huggingface)
        entry = dataset.entry
        if entry and "archive" in entry.files:
            title = f"{dataset.treebank}-{dataset.release}"
            return _Files(
                title, {"archive": [self._download(entry, entry.files["archive"][0], title)]}, {}, {"shown": [title]}
            )
        if entry and (files := entry.files[source])[0].url:
            title = Path(str(files[0].url)).stem if len(files) == 1 else str(dataset.source)
            inputs = {"files": [self._download(entry, file) for file in files]}
            return _Files(title, inputs, {}, {"shown": [f"{entry.base}{file.url}" for file in files]})
        if entry:
            return _Files(str(dataset.source), {}, *self._by_content([PACKAGE / str(entry.files[source][0].bundled)]))
        patterns = [dataset.own_files[source], *dataset.label_patterns(source).values()]
        paths = [path for pattern in patterns for path in data_files(pattern)]
        return _Files(paths[0].stem, {}, *self._by_content(paths))

    def _parsed(self, name: str, split: Split, whole: bool = False, capped: bool = True) -> dict[str, str]:
        dataset = self.datasets[name]
        format, (source, share) = FORMATS[dataset.format], dataset.source_of(split)
        reading: dict[str, Any] = {"reader": format.reader, "options": dataset.model_dump(include={*format.options})}
        reading |= dataset.model_dump(include={"split_column", "split_by", "encoding"})
        reading["shuffle"] = capped and dataset.shuffle and split in dataset.max_tokens
        reading |= {"split": split, "binary": format.binary, "label_files": [*dataset.label_files]}
        reading["share"], files = WHOLE if whole or dataset.split_column else share, self._files(dataset, source)
        seeded = reading["share"] != WHOLE or reading["shuffle"] or dataset.split_column or "archive" in files.inputs
        reading["seed"] = self._study.seed if seeded else None
        title = files.title if files.title.endswith(split) else f"{files.title}-{split}"
        return self._read("parse", files._replace(title=title), reading)

    def _corpus(self, name: str, split: Split, whole: bool = False, capped: bool = True) -> dict[str, str]:
        """The `text` and `labels` files of a split, and its readable `title`. `whole` leaves one file unsplit.

        What is not `capped` stays in its file's order, so that a cap on the dataset does not change it.
        """
        dataset, outputs = self.datasets[name], self._parsed(name, split, whole, capped)
        if dataset.labels or dataset.continuous:
            edits = {property: edit.model_dump() for property, edit in dataset.labels.items()}
            settings: dict[str, Any] = {"edits": edits, "continuous": dataset.continuous or []}
            settings["decimal"] = dataset.decimal
            settings["seed"] = self._study.seed if any(edit.balance for edit in dataset.labels.values()) else 0
            # Each file may show the decimal sign that another leaves in doubt.
            others = [other for other in SPLITS if other in dataset.own_files and other != dataset.source_of(split)[0]]
            others = others if dataset.continuous and not dataset.decimal else []
            inputs = {
                "labels": outputs["labels"],
                "other_splits": [self._parsed(name, one)["labels"] for one in others],
            }
            context = {"subject": f"dataset '{name}'"}
            outputs |= self._graph.add("relabel", [outputs["title"]], inputs, settings, context)
        self.read["corpus"][name]["all" if whole else split] = outputs["labels"]
        return outputs

    def _items(self, name: str) -> dict[str, str]:
        """A diagnostic's `items` and their `title`: the one file whole, or else the test file."""
        dataset = self.datasets[name]
        source = next(source for source in ("path", "test", "dev", "train") if source in dataset.sources)
        reading = dataset.model_dump(include={"split_by", "encoding"}) | {"reader": DIAGNOSTICS[dataset.format].reader}
        reading["options"] = dataset.model_dump(include={*FORMATS[dataset.format].options})
        outputs = self._read("items", self._files(dataset, source), reading)
        self.read["items"][name] = outputs["items"]
        return outputs

    def _read(self, rule: str, files: _Files, reading: dict[str, Any]) -> dict[str, str]:
        settings = {"reading": reading} | files.settings
        outputs = self._graph.add(rule, [files.title], files.inputs, settings, files.context, [reading["reader"]])
        return outputs | {"title": files.title}
