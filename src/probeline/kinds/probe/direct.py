"""The results of the measures that need no probe, as their figures and the report's tables read them."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.names import shown
from probeline.exhibits.panels import layer_order
from probeline.exhibits.prose import capital, joined
from probeline.exhibits.summary import HEADINGS, Line, Summary, alike, number, shared_by
from probeline.exhibits.vocabulary import CONDITION_NAMES
from probeline.kinds.probe.config import ProbeExperiment
from probeline.kinds.shared.probed import SUBJECT, read_items
from probeline.measures.direct import OfRows
from probeline.measures.trial import EXAMPLES


class Direct(NamedTuple):
    """The measures that share one figure and one table, with the rows that those show."""

    measures: list[OfRows]
    rows: pd.DataFrame

    @property
    def help(self) -> str:
        first, present = self.measures[0], {*self.rows.metric}
        meanings = (metric.meaning for name, metric in first.metrics.items() if name in present and metric.help)
        return " ".join([*meanings, first.caption]).strip()


def direct_results(rows: pd.DataFrame, experiment: ProbeExperiment) -> dict[str, Direct]:
    """The results among `rows`, by the name of their figure."""
    found = {}
    for name in dict.fromkeys(measure.figure() for measure in experiment.direct_measures):
        measures = [measure for measure in experiment.direct_measures if measure.figure() == name]
        chosen = rows.measure.isin([measure.label for measure in measures]) & rows.metric.isin(measures[0].metrics)
        found[name] = Direct(measures, rows[chosen & (rows.group == "all")])
    return found


def direct_tables(excerpt: Excerpt, experiment: ProbeExperiment) -> Iterator[Summary]:
    for name, results in direct_results(excerpt.first_runs, experiment).items():
        if len(results.rows):
            title = capital(joined(measure.title for measure in results.measures))
            about = shared_by(results.rows, SUBJECT)
            yield Summary(f"{name}_table", title, results.help, list(_lines(results, about)), about)
            yield from (table for measure in results.measures for table in _examples(excerpt, measure, results.rows))


def _lines(results: Direct, about: dict[str, str]) -> Iterator[Line]:
    """A line for each layer, step and series. Each metric has a column for the model, and one for each control."""
    rows, first = results.rows, results.measures[0]
    by_layer, subject = rows[rows.layer != ""], [key for key in SUBJECT if key not in about]
    controls = {metric: part.condition.unique() for metric, part in rows.groupby("metric")}
    places = {layer: place for place, layer in enumerate(layer_order(by_layer.layer))}
    for _, cell in by_layer.groupby([*SUBJECT, "measure", "versus"], sort=False):
        baselines = alike(rows[rows.layer == ""], cell.iloc[0], [*SUBJECT, "measure"])
        baselines = baselines.loc[[cell.versus.iloc[0].startswith(versus) for versus in baselines.versus]]
        cell = cell.assign(place=cell.layer.map(places), size=pd.to_numeric(cell.step))
        for _, part in cell.sort_values(["place", "size"], kind="stable").groupby(["layer", "step"], sort=False):
            key, here = part.iloc[0], pd.concat([part, baselines])
            line: Line = {HEADINGS.get(column, column): key[column] for column in subject}
            line |= {"measure": shown("method", key.measure) * (len(results.measures) > 1), "series": key.versus}
            line |= {"layer": key.layer, first.step_title or "step": key.step and f"{int(key.step):,}"}
            for name, metric in first.metrics.items():
                for condition in sorted(controls.get(name, ()), key="probe".__ne__):
                    heading = metric.axis if condition == "probe" else f"{metric.title}: {CONDITION_NAMES[condition]}"
                    line[heading] = number(here, metric.digits, metric=name, condition=condition)
            yield line


def _examples(excerpt: Excerpt, measure: OfRows, rows: pd.DataFrame) -> Iterator[Summary]:
    keys, kind = ["model", "dataset", "property", "view", "probe_seed"], f"{measure.label} {EXAMPLES}"
    cells = {tuple(key) for key in rows[keys].to_numpy()}
    for path, table in excerpt.tables.items():
        for cell in table.provenance["cells"]:
            if kind in cell["items"] and tuple(cell[key] for key in keys) in cells:
                examples = read_items(path, cell, kind, str).fillna("")
                lines = examples[examples.layer.isin(rows.layer)].to_dict("records")
                about = {key: cell[key] for key in keys[:-1]}
                title = f"Examples of {measure.title}"
                yield Summary(f"{measure.figure()}_examples", title, "", lines, about, findings=[*examples])
