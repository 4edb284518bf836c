"""A guess at a job's arithmetic and memory, from the sizes of its model and its text.

Snakemake asks again once a job's inputs exist. Until then, BERT-base and a small corpus stand in.
"""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from probeline.plan.graph import Graph, Job, paths_in
from probeline.plan.weights import parameters_of

MASKED = 30  # tokens through the model for each masked row
TRIAL_TOKENS = 2000  # stands for fetching a model, loading it and trying it out
FIT = {"probe": 8e4, "eraser": 2.5e5}  # operations for each number in a layer: passes × classes × 4
_BASE = {"parameters": 1.1e8, "width": 768, "depth": 12, "dtype": "float32"}
_STREAMING = ("LinearProbe", "RidgeProbe", "LeaceEraser", "InlpEraser", "MeanProjectionEraser")


class Workload(NamedTuple):
    operations: float = 0
    bytes: float = 0
    """Beyond those of the libraries."""


def size_of(path: str | Path) -> int:
    """0 for what is not there yet."""
    with suppress(OSError):
        path = Path(path).expanduser()
        return sum(map(size_of, path.iterdir())) if path.is_dir() else path.stat().st_size
    return 0


def needs_no_gpu(job: Job) -> bool:
    """It joins a dump's parts, or spends its time in scikit-learn."""
    own = job.settings.get("method", {}).get("settings", {})
    return "parts" in job.inputs or own.get("classifier") == "sgd" or "estimator" in own


class Workloads:
    def __init__(self, graph: Graph) -> None:
        self._makers = {path: job for job in graph.jobs.values() for path in job.outputs.values()}

    def rows(self, text: str, settings: dict[str, Any]) -> float:
        """Of pieces; 0 if nothing tells."""
        parse = self._makers[text]
        files = [*paths_in(parse.inputs), *parse.context.get("paths", [])]
        per_piece = 45 if "conll" in parse.settings["reading"]["reader"] else 8  # bytes
        guesses = [size_of(text) / 18 or sum(map(size_of, files)) / per_piece]
        return min(filter(None, [*guesses, settings.get("max_tokens"), settings.get("max_masked_rows")]), default=0)

    def tokens(self, text: str, settings: dict[str, Any]) -> float:
        """Those that go through the model for these rows."""
        return self.rows(text, settings) * (MASKED if settings.get("view") == "masked" else 1)

    def of(self, job: Job) -> Workload:
        if job.rule in FIT and "dumps" in job.inputs:
            return self._fit(job)
        if job.rule == "model":
            if Path(job.outputs["manifest"]).is_file():
                parameters = _manifest(job.outputs["manifest"])["parameters"]
            else:
                parameters = parameters_of(job.context["model"], job.settings.get("revision"), "id" in job.settings)
            return Workload(TRIAL_TOKENS * 2 * parameters, 2 * _weights(parameters, job.settings["dtype"]))
        if "parts" in job.inputs:
            return Workload()
        if "device" not in job.context or job.rule in ("check", "given_activations"):
            files = {*paths_in(job.inputs), *job.context.get("paths", [])}
            size = sum(map(size_of, files))
            return Workload(2e3 * size, size if job.rule == "given_activations" else 25 * size)
        model = _manifest(job.inputs["manifest"])
        weights = _weights(model["parameters"], model["dtype"])
        texts = [*paths_in(job.inputs.get("texts") or job.inputs.get("text") or [])]
        held = 1e3 * sum(self.rows(text, {}) for text in texts) + 1e9 + weights * (6 if job.rule == "train" else 2)
        held += 2e9 * (job.rule in ("intervention", "scrubbing"))
        return Workload(2 * model["parameters"] * self._forward(job, model), held)

    def _forward(self, job: Job, model: dict[str, Any]) -> float:
        """Tokens through the whole model."""
        settings, inputs = job.settings, job.inputs
        match job.rule:
            case "activations" | "activations_part":
                return self.tokens(inputs["text"], settings["rows"]) / settings.get("part", (0, 1))[1]
            case "train":
                return 3 * math.prod(settings["training"][key] for key in ("steps", "batch_size", "max_length"))
            case "yardstick":
                return 8 * (settings["tokens"] or self.rows(inputs["text"], {}))
            case "diagnostic":
                pieces = min(size_of(inputs["items"]) / 10, 50 * (settings["max_items"] or math.inf))
                return MASKED * pieces * (5 if "eraser" in inputs else 1)
            case "intervention":
                placebos = self._makers[inputs["eraser"]].settings["fit"]["placebos"]
                edits = (1 + settings["draws"] * len(settings["controls"]) + 2 * placebos) * len(settings["at"])
                if "dump" in inputs:
                    return self.rows(inputs["text"], settings["rows"]) * edits / 10
                layers = _count(self._makers[inputs["eraser"]].settings["layers"], model)
                return self.tokens(inputs["text"], settings["rows"]) * (1 + layers * edits / 2)
        tokens = sum(self.tokens(text, settings["rows"][split]) for split, text in inputs["texts"].items())
        return tokens * (_count(settings["layers"], model) if job.rule == "scrubbing" else MASKED)

    def _fit(self, job: Job) -> Workload:
        dumps = [self._makers[path] for path in paths_in(job.inputs["dumps"])]
        model, settings = _manifest(dumps[0].inputs["manifest"]), job.settings
        rows = sum(self.rows(dump.inputs["text"], dump.settings["rows"]) for dump in dumps)
        numbers, layers = rows * model["width"], _count(settings["layers"], model)
        held = 16 * numbers * (layers if settings.get("reads") == "stack" else 1)
        concept = settings.get("concept", {})
        whole = "measure" in settings or concept.get("rows") or (concept.get("continuous") and job.rule == "eraser")
        if settings["method"]["implementation"].endswith(_STREAMING) and not (whole or needs_no_gpu(job)):
            held = min(held, 1e6 * job.context["memory_mb"])
        return Workload(FIT[job.rule] * numbers * layers * (4 if needs_no_gpu(job) else 1), held + 1e3 * rows)


def _weights(parameters: float, dtype: str) -> float:
    return parameters * (4 if dtype == "float32" else 2)


def _manifest(path: str) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return _BASE | json.loads(Path(path).read_bytes())
    return _BASE


def _count(layers: list[Any], model: dict[str, Any]) -> int:
    return len(layers) + model["depth"] * ("all" in layers)
