"""A paragraph on what a study ran, for the page and for a paper."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from probeline.config.behaviours import NAMES
from probeline.config.scoring import DIAGNOSTICS
from probeline.report.citations import OF_FORMATS, OF_METHODS, keys_in, short
from probeline.report.latex import escaped
from probeline.store.table import Table, family_of
from probeline.store.weights import repeated_seeds

_TITLES = {
    "linear": "L2-regularised linear probes (tuned on held-out rows)",
    "ridge": "ridge probes",
    "mean_difference": "nearest-mean probes",
    "sparse": "sparse linear probes",
    "low_rank": "low-rank probes",
    "mlp": "MLP probes",
    "layer_mix": "probes on a learned mix of layers",
    "structural": "structural probes for distance",
    "structural_depth": "structural probes for depth",
    "attention": "attention heads read as parsers",
    "perturbed_masking": "perturbed masking",
    "macro_f1": "macro F1",
    "information_gain": "information gain",
    "conditional": "conditional information",
    "mdl": "the length of the online code",
    "learning_curve": "learning curves",
    "pareto": "the Pareto frontier of accuracy and complexity",
    "transfer": "transfer between datasets",
    "cka": "CKA between layers",
    "rsa": "RSA between layers",
    "inlp": "INLP",
    "leace": "LEACE",
    "scrubbing": "concept scrubbing",
    "mean_projection": "mean projection",
    "rlace": "RLACE",
    "alterrep": "AlterRep",
    "gradient": "a gradient step on a probe's loss",
}
_BASELINES = {
    "majority": "the majority label",
    "word_identity": "the most frequent label of each row's own text",
    "next_word": "the chain of adjacent words",
    "random_model": "the same architecture with random weights",
    "skyline": "a fine-tuned model",
}


class Cite(NamedTuple):
    key: str


Text = list[str | Cite]


class Methods(NamedTuple):
    parts: Text

    @property
    def plain(self) -> str:
        return "".join(f" ({short(part.key)})" if isinstance(part, Cite) else part for part in self.parts).strip()

    @property
    def latex(self) -> str:
        return "".join(
            rf"~\citep{{{one.key}}}" if isinstance(one, Cite) else escaped(one) for one in self.parts
        ).strip()

    @property
    def keys(self) -> list[str]:
        return [part.key for part in self.parts if isinstance(part, Cite)]


def methods_of(tables: Mapping[str, Table], models: dict[str, Any], datasets: dict[str, Any]) -> Methods:
    """From the rows that the tables hold, so that what was asked for and left out is not claimed."""
    about = next(iter(tables.values())).provenance
    text: Text = ["We studied ", *_listed(_models(models)), ", on ", *_listed(map(_dataset, datasets.items())), ". "]
    said: list[Text] = []
    for table in tables.values():
        if (own := _KINDS[table.provenance["experiment"]["kind"]](table)) not in said:
            said.append(own)
    text += [part for own in said for part in own]
    text += _division(tables)
    units = {one["config"]["split_by"]: None for one in datasets.values() if one["config"].get("split_by")}
    grouped = f" (those that share their {' or '.join(units)} as one)" * bool(units)
    words = " (for SEAT, words)" * any(one.get("format") == "seat" for one in datasets.values())
    text.append(f"Unless stated, 95% intervals are over scored sentences or items{grouped}{words}, for fixed weights. ")
    return Methods(
        [
            *text,
            f"All results were computed with probeline {about['versions']['probeline']}, with seed {about['seed']}.",
        ]
    )


def _listed(items: Iterable[Text | str]) -> Text:
    own = [[item] if isinstance(item, str) else item for item in items]
    joints = ["", *[", "] * (len(own) - 2), " and "]
    return [part for joint, item in zip(joints, own, strict=False) for part in (joint, *item)]


def _models(models: dict[str, Any]) -> Iterator[str]:
    families: dict[str, list[dict[str, Any]]] = {}
    repeated = repeated_seeds(models)
    for name, model in models.items():
        if name not in repeated:
            families.setdefault(model["config"].get("family") or name, []).append(model)
    for name, (first, *others) in families.items():
        config, facts = first["config"], []
        for key in ("seed", "checkpoint"):
            if (count := len({one["config"].get(key) for one in (first, *others)})) > 1:
                facts.append(f"{count} {key}s")
        if first["kind"] == "given":
            by_place = ", with layers numbered by their place in the file" * first.get("layers_by_place", False)
            facts.append(f"existing activations{by_place}")
        elif training := config.get("train"):
            start = "the architecture of " * training["from_scratch"] + config["path"]
            facts.append(f"trained for {training['steps']:,} steps from {start}")
        else:
            commit = f" at commit {first['revision'][:8]}" if first["revision"] and not others else ""
            facts.append(f"{config['path']}{commit}" + " and its siblings" * bool(others))
        facts += [f"run in {first['dtype']}"] if first.get("dtype") not in (None, "float32") else []
        facts += ["activations stored in float16"] * (config.get("dump_dtype") == "float16")
        yield f"{name} ({', '.join(facts)})"


def _dataset(item: tuple[str, dict[str, Any]]) -> Text:
    name, dataset = item
    config, title = dataset["config"], dataset.get("title", "").replace("The ", "the ", 1)
    caps = [f"{count:,} {split} pieces" for split, count in config.get("max_tokens", {}).items()]
    caps += [f"{count:,} masked {split} rows" for split, count in config.get("max_masked_rows", {}).items()]
    caps += [f"{config['max_items']:,} items"] if config.get("max_items") else []
    facts = "; ".join(filter(None, [title, f"at most {', '.join(caps)}" * bool(caps)]))
    return [name + f" ({facts})" * bool(facts), *map(Cite, keys_in(dataset.get("citation") or ""))]


def _named(methods: Iterable[dict[str, Any]], ran: Iterable[str]) -> list[Text]:
    """Those of a config's methods whose name is among `ran`."""
    texts: list[Text] = []
    for one in methods:
        own = one.get("code", "").rpartition(":")[2]
        if (one["name"] or own or one["method"]) in set(ran):
            title = _TITLES.get(one["method"]) or own or f"scikit-learn's {one.get('estimator')}"
            title += f" toward {one['toward']}" if "toward" in one else ""
            title += " with SGD classifiers" * (one.get("classifier") == "sgd")
            text: Text = [title, *([Cite(OF_METHODS[one["method"]])] if one["method"] in OF_METHODS else [])]
            texts += [text] * (text not in texts)
    return texts


def _scope(table: Table) -> Text:
    rows = table.rows[table.rows.property != ""]
    return [*_listed(rows.property.unique()), " in ", *_listed(family_of(rows).unique())]


def _layers(table: Table) -> str:
    found = sorted({one for own in table.rows.layer for one in own.split("+") if one}, key=lambda one: one.zfill(4))
    numbers = [int(one) for one in found if one.isdecimal()]
    if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        found = [f"{numbers[0]} to {numbers[-1]}", *found[len(numbers) :]]
    named = [one for one in found if one != "head"]
    parts = [f"layer{'s' * (len(numbers) > 1)} {', '.join(named)}"] * bool(named)
    return " and ".join(parts + ["the input of the output matrix"] * ("head" in found))


def _rows(table: Table) -> str:
    """Existing vectors of whole rows were not pooled here."""
    experiment, models = table.provenance["experiment"], table.provenance["models"].values()
    given = {(model["config"].get("activations") or {}).get("vectors") for model in models}
    pooled = f", {experiment['pool']}-pooled" * (experiment["rows"] != "piece" and given != {experiment["rows"]})
    labels = ", labelled by the next word" * (experiment["label_of"] == "next")
    return f"{' and '.join(experiment['views'])} {experiment['rows']}s{pooled}{labels}"


def _division(tables: Mapping[str, Table]) -> Text:
    """What was left out of the scored text, and where settings were chosen if not on dev."""
    counts = [cell.get("counts", {}) for table in tables.values() for cell in table.provenance["cells"]]
    overlaps = [part["overlap"] for splits in counts for part in splits.values() if part.get("overlap")]
    scored = {bool(overlap.get("scored")) for overlap in overlaps if overlap["seen"]}
    sentences = {
        "Sentences whose text a fit had seen were not scored. ": scored == {False},
        "Sentences whose text a fit had seen were scored too. ": scored == {True},
        "Sentences whose text a fit had seen were scored in some datasets and left out of others. ": len(scored) > 1,
        "Where no separate dev split was left, settings were chosen on a tenth of training. ": any(
            "tuning" in splits for splits in counts
        ),
    }
    return [sentence for sentence, holds in sentences.items() if holds]


def _probe(table: Table) -> Text:
    rows, experiment = table.rows, table.provenance["experiment"]
    text: Text = ["We probed for ", *_scope(table), f" at {_layers(table)} ({_rows(table)})"]
    text += [Cite("belinkov2022"), ", using ", *_listed(_named(experiment["probes"], rows.method.unique())), ". "]
    baselines: list[Text] = [[title] for name, title in _BASELINES.items() if (rows.condition == name).any()]
    baselines += [["a control task", Cite("hewitt2019control")]] * bool((rows.condition == "control_task").any())
    splits = " and ".join(sorted({cell["split"] for cell in table.provenance["cells"]}))
    text += [f"Scores are on the {splits} split", *([", beside ", *_listed(baselines)] if baselines else []), ". "]
    if (share := experiment["train_share"]) < 1:
        text.append(f"Probes were fitted on {share:.0%} of the training sentences. ")
    if measures := _named(experiment["measures"] or [], rows.measure.unique()):
        text += ["We also measured ", *_listed(measures), ". "]
    return text


def _amnesic(table: Table) -> Text:
    experiment = table.provenance["experiment"]
    erasers = _listed(_named(experiment["erasers"], table.rows.method.unique()))
    strata = f", within the strata of {experiment['given']}" * bool(experiment["given"])
    places = f", at {', '.join(own)}" if (own := [one for one in table.rows.position.unique() if one]) else ""
    text: Text = ["We edited ", *_scope(table), f" at {_layers(table)} ({_rows(table)}{strata}{places}) with "]
    text += [*erasers, ". "]
    if erases := (table.rows.split == "held_back").any():
        share = f"{experiment['held_back']:.0%} of the training sentences"
        text.append(f"Erasures were tested with fresh linear probes on {share}, which were held back. ")
    if experiment["behaviour"] == "none":
        return text
    elsewhere = f" on {experiment['apply_to']}" * bool(experiment["apply_to"])
    text += [f"The effect on {NAMES[experiment['behaviour']].title} loss and accuracy{elsewhere}", Cite("elazar2021")]
    text.append(
        f" was compared with at least {experiment['draws']} draws each of a random edit of equal rank and one of equal "
        "displacement. "
    )
    return text + (_rule_of_use(table) if erases else [])


def _rule_of_use(table: Table) -> Text:
    rows, experiment = table.rows, table.provenance["experiment"]
    start = (
        f"A property counts as used if its erasure is verified and exceeds both by {experiment['least_effect']:g} nats"
    )
    if (deals := rows.n[rows.metric == "largest_damage"]).empty:  # a table of release 0.1.0
        return [f"{start}, at the 5% level after Holm's correction. "]
    by = " (for an iterative eraser, with LEACE in its place)" * any(
        fit["stand_in"] for fit in table.provenance["fits"].values()
    )
    strata = ", also within the strata of a correlated property" * bool(
        rows.condition.str.endswith("within_strata").any()
    )
    return [
        f"{start} or {experiment['least_drop']:g} points of accuracy, and by as much stands out from the erasure of "
        f"{deals.iloc[0]:.0f} meaningless properties of the same shape{by}{strata}, at the 5% level after a step-down "
        "correction over all erasures",
        Cite("westfall1993"),
        ". ",
    ]


def _diagnostic(table: Table) -> Text:
    text: Text = []
    masked = any(model["kind"] == "masked" for model in table.provenance["models"].values())
    keys = OF_METHODS | ({"likelihood": "salazar2020"} if masked else {})
    for name, own in table.rows.groupby("dataset", sort=False):
        format = table.provenance["datasets"][name]["format"]
        only = f" ({groups} only)" if (groups := table.provenance["subsets"].get(name)) else ""
        rules: list[Text] = [[f"“{one}”", *([Cite(keys[one])] if one in keys else [])] for one in own.method.unique()]
        text += ["We scored ", *_listed(family_of(own).unique()), f" on {name}{only} as {DIAGNOSTICS[format].title}"]
        text += [
            *([Cite(OF_FORMATS[format])] if format in OF_FORMATS else []),
            f", by the rule{'s' * (len(rules) > 1)} ",
        ]
        text += [*_listed(rules), ", also under each eraser and its controls" * bool(own.eraser.any()), ". "]
    return text


def _reliability(table: Table) -> Text:
    if not (table.rows.metric == "sd").any():
        return ["With one training seed, each result holds for that checkpoint only. "]
    text: Text = ["Across training seeds we report means with t intervals that cover seeds and items, and how often "]
    text += ["runs disagree", Cite("aribandi2021"), ". "]
    if (table.rows.metric == "difference_multi_bootstrap").any():
        text += ["Differences between families are also given with the Multi-Bootstrap", Cite("sellam2022"), ". "]
    return text


_KINDS = {"probe": _probe, "amnesic": _amnesic, "diagnostic": _diagnostic, "reliability": _reliability}
