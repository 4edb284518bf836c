"""A paragraph on what a study ran, for the page and for a paper."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from probeline.exhibits.citations import keys_in, short
from probeline.exhibits.latex import escaped
from probeline.exhibits.prose import Cite, Text, listed
from probeline.kinds.parts import part_of
from probeline.store.contents import StudiedDataset, StudiedModel
from probeline.store.table import Table
from probeline.store.weights import repeated_seeds


class Methods(NamedTuple):
    parts: Text

    @property
    def plain(self) -> str:
        return "".join(f" ({short(part.key)})" if isinstance(part, Cite) else part for part in self.parts).strip()

    @property
    def latex(self) -> str:
        return "".join(
            rf"~\citep{{{part.key}}}" if isinstance(part, Cite) else escaped(part) for part in self.parts
        ).strip()

    @property
    def keys(self) -> list[str]:
        return [part.key for part in self.parts if isinstance(part, Cite)]


def methods_of(
    tables: Mapping[str, Table], models: dict[str, StudiedModel], datasets: dict[str, StudiedDataset]
) -> Methods:
    """Write the methods text.

    It is made from the rows that the tables hold, so that what was asked for and left out is not claimed.
    """
    about = next(iter(tables.values())).provenance
    text: Text = ["We studied ", *listed(_models(models)), ", on ", *listed(map(_dataset, datasets.items())), ". "]
    said: list[Text] = []
    for table in tables.values():
        if (passage := part_of(table.provenance["experiment"]["kind"], "report").methods(table)) not in said:
            said.append(passage)
    text += [part for passage in said for part in passage]
    text += _division(tables)
    units = {dataset["config"]["split_by"]: None for dataset in datasets.values() if dataset["config"].get("split_by")}
    grouped = f" (those that share their {' or '.join(units)} as one)" * bool(units)
    words = " (for SEAT, words)" * any(dataset.get("format") == "seat" for dataset in datasets.values())
    text.append(f"Unless stated, 95% intervals are over scored sentences or items{grouped}{words}, for fixed weights. ")
    return Methods(
        [
            *text,
            f"All results were computed with probeline {about['versions']['probeline']}, with seed {about['seed']}.",
        ]
    )


def _models(models: dict[str, StudiedModel]) -> Iterator[str]:
    families: dict[str, list[StudiedModel]] = {}
    repeated = repeated_seeds(models)
    for name, model in models.items():
        if name not in repeated:
            families.setdefault(model["config"].get("family") or name, []).append(model)
    for name, (first, *others) in families.items():
        config, facts = first["config"], []
        for key in ("seed", "checkpoint"):
            if (count := len({member["config"].get(key) for member in (first, *others)})) > 1:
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


def _dataset(item: tuple[str, StudiedDataset]) -> Text:
    name, dataset = item
    config, title = dataset["config"], dataset.get("title", "").replace("The ", "the ", 1)
    caps = [f"{count:,} {split} pieces" for split, count in config.get("max_tokens", {}).items()]
    caps += [f"{count:,} masked {split} rows" for split, count in config.get("max_masked_rows", {}).items()]
    caps += [f"{config['max_items']:,} items"] if config.get("max_items") else []
    facts = "; ".join(filter(None, [title, f"at most {', '.join(caps)}" * bool(caps)]))
    return [name + f" ({facts})" * bool(facts), *map(Cite, keys_in(dataset.get("citation") or ""))]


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
