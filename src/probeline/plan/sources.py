"""The jobs that bring in a study's corpora and models, and dump their activations."""

from functools import cache
from pathlib import Path
from typing import Any

from probeline.config.catalogue import PACKAGE, Entry, File
from probeline.config.datasets import Split
from probeline.config.formats import FORMATS
from probeline.config.model_files import model_files, model_folder
from probeline.config.shares import WHOLE, share_of
from probeline.config.study import Study
from probeline.plan.graph import Graph


class Sources:
    """Readable names come from a file or a hub id, never from the study's own name for it, so studies share jobs."""

    def __init__(self, study: Study, graph: Graph) -> None:
        self._study, self._graph = study, graph
        self.corpus, self.model = cache(self._corpus), cache(self._model)

    def _download(self, entry: Entry, file: File, title: str | None = None) -> str:
        settings = {"url": f"{entry.base}{file.url}", "sha256": file.sha256}
        return self._graph.add("download", [title or Path(str(file.url)).stem], {}, settings)["file"]

    def _corpus(self, name: str, split: Split, whole: bool = False) -> dict[str, str]:
        """The `text` and `labels` files of a split, and its readable `title`. `whole` leaves one file unsplit."""
        dataset = self._study.datasets[name]
        entry, format = dataset.entry, FORMATS[dataset.format]
        reading: dict[str, Any] = {"reader": format.reader, "options": dataset.model_dump(include={*format.options})}
        reading |= dataset.model_dump(include={"split_column", "split_by", "shuffle"})
        reading |= {"split": split, "seed": self._study.seed}
        settings: dict[str, Any] = {"reading": reading}
        inputs: dict[str, Any] = {}
        context: dict[str, Any]
        if entry and "archive" in entry.files:
            title = f"{dataset.treebank}-{dataset.release}"
            inputs["archive"] = [self._download(entry, entry.files["archive"][0], title)]
            context = {"shown": [title]}
        else:
            source, share = share_of(split, entry.files if entry else dataset.own_files)
            reading["share"] = WHOLE if whole or dataset.split_column else share
            if reading["share"] == WHOLE and not (dataset.shuffle or dataset.split_column):
                reading["seed"] = None
            if entry and (files := entry.files[source])[0].url:
                title = Path(str(files[0].url)).stem if len(files) == 1 else str(dataset.source)
                inputs["files"] = [self._download(entry, file) for file in files]
                context = {"shown": [f"{entry.base}{file.url}" for file in files]}
            else:
                path = PACKAGE / str(entry.files[source][0].bundled) if entry else Path(dataset.own_files[source])
                path = path.expanduser()
                # By content, and not as a Snakemake input: a time stamp can both miss and invent a change.
                settings["sha256"] = self._graph.fingerprints.content(path)
                title, context = dataset.source or path.stem, {"shown": [str(path)], "path": str(path)}
        title = title if title.endswith(split) else f"{title}-{split}"
        return self._graph.add("parse", [title], inputs, settings, context, [format.reader]) | {"title": title}

    def _model(self, name: str) -> dict[str, str]:
        """The model's `manifest`, the `path` to load it from, and its readable `title`."""
        model = self._study.models[name]
        settings: dict[str, Any] = {"dtype": model.dtype}
        if folder := model_folder(model.path):
            title = folder.resolve().name
            settings["files"] = {file.name: self._graph.fingerprints.content(file) for file in model_files(folder)}
        else:
            title = model.path.rpartition("/")[2]
            settings |= {"id": model.path, "revision": model.revision}
        outputs = self._graph.add("model", [title], {}, settings, {"model": model.path})
        return outputs | {"path": model.path, "title": title}

    def row_settings(self, dataset: str, split: Split, view: str, rows: dict[str, Any]) -> dict[str, Any]:
        """What decides the rows of a split. `rows` holds the kind of row and its pooling."""
        caps = self._study.datasets[dataset]
        cap = caps.max_masked_rows.get(split) if view == "masked" else None
        seed = self._study.seed if cap else None
        return rows | {"view": view, "max_tokens": caps.max_tokens.get(split), "max_masked_rows": cap, "seed": seed}

    def dump(self, model: str, dataset: str, split: Split, view: str, rows: dict[str, Any], random: bool) -> str:
        config = self._study.models[model]
        network, corpus = self.model(model), self.corpus(dataset, split)
        settings = {
            "rows": self.row_settings(dataset, split, view, rows),
            "layers": config.layers,
            "dump_dtype": config.dump_dtype,
            "random_seed": self._study.seed if random else None,
        }
        title = [network["title"], "random" if random else "", corpus["title"], view, rows["rows"]]
        inputs = {"manifest": network["manifest"], "text": corpus["text"]}
        context = {
            "model": network["path"],
            "subject": f"model '{model}' on {dataset} ({split})",
            **self.compute,
        }
        return self._graph.add("activations", title, inputs, settings, context)["dump"]

    @property
    def compute(self) -> dict[str, Any]:
        return self._study.compute.model_dump(exclude={"threads"})
