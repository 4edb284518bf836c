"""The jobs that bring in a study's corpora and models, and dump their activations."""

from functools import cache
from pathlib import Path
from typing import Any

from probeline.config.catalogue import PACKAGE, File
from probeline.config.datasets import Split
from probeline.config.methods import READERS
from probeline.config.model_files import model_files, model_folder
from probeline.config.shares import WHOLE, share_of
from probeline.config.study import Study
from probeline.plan.graph import Graph


class Sources:
    """Readable names come from a file or a hub id, never from the study's own name for it, so studies share jobs."""

    def __init__(self, study: Study, graph: Graph) -> None:
        self._study, self._graph = study, graph
        self.corpus, self.model = cache(self._corpus), cache(self._model)

    def _download(self, file: File, title: str) -> str:
        return self._graph.add("download", [title], {}, {"url": file.url, "sha256": file.sha256})["file"]

    def _corpus(self, name: str, split: Split) -> dict[str, str]:
        """The `text` and `labels` files of a split, and its readable `title`."""
        dataset = self._study.datasets[name]
        entry, reader = dataset.entry, READERS[dataset.format]
        settings: dict[str, Any] = {"reader": reader, "split": split, "seed": self._study.seed}
        inputs = {}
        if entry and "archive" in entry.files:
            title = f"{dataset.treebank}-{dataset.release}"
            inputs["archive"] = self._download(entry.files["archive"], title)
            context = {"shown": title}
        else:
            source, share = share_of(split, entry.files if entry else dataset.own_files)
            settings |= {"share": share, "seed": None if share == WHOLE else self._study.seed}
            if entry and (url := entry.files[source].url):
                title = Path(url).stem
                inputs["file"] = self._download(entry.files[source], title)
                context = {"shown": url}
            else:
                path = PACKAGE / str(entry.files[source].bundled) if entry else Path(dataset.own_files[source])
                path = path.expanduser()
                # By content, and not as a Snakemake input: a time stamp can both miss and invent a change.
                settings["sha256"] = self._graph.fingerprints.content(path)
                title, context = dataset.source or path.stem, {"shown": str(path), "path": str(path)}
        title = title if title.endswith(split) else f"{title}-{split}"
        return self._graph.add("parse", [title], inputs, settings, context, [reader]) | {"title": title}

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

    def dump(self, model: str, dataset: str, split: Split, view: str, rows: dict[str, Any], random: bool) -> str:
        """`rows` holds the kind of row and its pooling."""
        config, caps = self._study.models[model], self._study.datasets[dataset]
        network, corpus = self.model(model), self.corpus(dataset, split)
        cap = caps.max_masked_rows.get(split) if view == "masked" else None
        settings = {
            "rows": rows
            | {
                "view": view,
                "max_tokens": caps.max_tokens.get(split),
                "max_masked_rows": cap,
                "seed": self._study.seed if cap else None,
            },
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
