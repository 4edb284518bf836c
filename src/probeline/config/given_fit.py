"""Check that an experiment can do with existing activations, and no model."""

from collections.abc import Mapping

from probeline.config.activations import Activations
from probeline.config.datasets import Dataset
from probeline.config.experiments import AmnesicExperiment, OnActivations, OnModels
from probeline.config.given_files import require_paired
from probeline.config.methods import Scrubbing
from probeline.config.probing import ProbeExperiment
from probeline.config.section import BadKey


def require_served(
    experiment: OnModels, model: str, given: Activations, datasets: Mapping[str, Dataset], *at: str
) -> None:
    def refuse(key: str, need: str, fix: str) -> BadKey:
        return BadKey(f"'{model}' is only activations, and {need}. {fix}.", *at, key)

    if not isinstance(experiment, OnActivations):
        raise refuse("models", "a diagnostic runs the model", "Remove it here")
    if "masked" in experiment.views:
        raise refuse("views", "a masked view runs the model", "Remove this key")
    if given.vectors == "sentence" and experiment.rows != "sentence":
        raise refuse("rows", "they are of sentences", "Write `rows: sentence`")
    if experiment.pool == "cls" and given.vectors == "word":
        raise refuse("pool", "they have no start token", "Write `mean` or `last`")
    if isinstance(experiment, ProbeExperiment):
        for probe in (one for one in experiment.probes if one.reads == "model"):
            raise refuse("probes", f"`{probe.method}` runs the model", "Remove it")
    if isinstance(experiment, AmnesicExperiment):
        if experiment.behaviour != "none":
            raise refuse("behaviour", "a behaviour runs the model", "Write `behaviour: none` to fit and test erasers")
        if any(isinstance(eraser, Scrubbing) for eraser in experiment.erasers):
            raise refuse("erasers", "scrubbing runs the model", "Use `leace`")
    for name in experiment.datasets:
        dataset, keys = datasets[name], ("models", model, "activations", "files", name)
        splits = ("train", "dev", *["test"] * (dataset.has_test and experiment.split != "dev"))
        sources = dict.fromkeys(dataset.source_of(split)[0] for split in splits)
        if not sources.keys() <= given.patterns_of(name).keys():
            shape = "a file" if "path" in sources else "{" + ", ".join(f"{key}: a file" for key in sources) + "}"
            raise BadKey(f"dataset '{name}' needs its activations. Write `{name}: {shape}`.", *keys)
        if dataset.huggingface and given.format != "neurox":
            raise BadKey("vectors without their text follow a file's order. Save the dataset as files.", *keys)
        for source in sorted(given.patterns_of(name).keys() & dataset.sources):
            require_paired(given, name, dataset, source, *keys)
