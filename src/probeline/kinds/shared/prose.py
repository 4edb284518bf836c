"""What the report says of any experiment on activations."""

from collections.abc import Iterator

from probeline.exhibits.prose import Text, listed
from probeline.kinds.shared.config import OnActivations
from probeline.sites import HEAD, Site
from probeline.store.contents import TableProvenance
from probeline.store.table import Table, drawn_models, family_of


def scope_in_words(table: Table) -> Text:
    rows = table.rows[table.rows.property != ""]
    if rows.empty:
        return listed(family_of(table.rows).unique())
    return [*listed(rows.property.unique()), " in ", *listed(family_of(rows).unique())]


def layers_in_words(table: Table) -> str:
    found = sorted({layer for joined in table.rows.layer for layer in joined.split("+") if layer}, key=Site.parse)
    numbers = [int(layer) for layer in found if layer.isdecimal()]
    if len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        found = [f"{numbers[0]} to {numbers[-1]}", *found[len(numbers) :]]
    named = [layer for layer in found if layer != HEAD]
    parts = [f"layer{'s' * (len(numbers) > 1)} {', '.join(named)}"] * bool(named)
    return " and ".join(parts + ["the input of the output matrix"] * (HEAD in found))


def rows_in_words(table: Table, experiment: OnActivations) -> str:
    """Describe the experiment's rows. No pooling is named for existing vectors of whole rows: none was done here."""
    given = {(model["config"].get("activations") or {}).get("vectors") for model in table.provenance["models"].values()}
    pooled = f", {experiment.pool}-pooled" if experiment.rows != "piece" and given != {experiment.rows} else ""
    labels = ", labelled by the next word" if experiment.label_of == "next" else ""
    return f"{' and '.join(experiment.views)} {experiment.rows}s{pooled}{labels}"


def what_is_shown(provenance: TableProvenance, experiment: OnActivations) -> Iterator[str]:
    if len(drawn := drawn_models(provenance)) < len(provenance["models"]):
        yield f"Figures are drawn for {', '.join(drawn)} alone; the tables hold every model."
    if experiment.probe_seeds > 1:
        yield "This section shows the first probe seed, except where it says otherwise."
