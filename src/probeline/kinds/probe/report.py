"""What the report says of a probe experiment."""

from collections.abc import Iterator
from pathlib import Path

from probeline.exhibits.answers import ENCODED, Answers
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.prose import Cite, Text, described, listed
from probeline.kinds.probe.config import ProbeExperiment
from probeline.kinds.shared.encoded import encoded
from probeline.kinds.shared.probe_summaries import probe_tables
from probeline.kinds.shared.prose import layers_in_words, rows_in_words, scope_in_words, what_is_shown
from probeline.store.table import Table, of_probe_seed

_BASELINES = {
    "majority": "the majority label",
    "word_identity": "the most frequent label of each row's own text",
    "next_word": "the chain of adjacent words",
    "random_model": "the same architecture with random weights",
    "skyline": "a fine-tuned model",
}

_CAUTION = "A probe shows that a property can be read from a layer. It does not show that the model uses it."


def chapter(table: Table, path: Path) -> Chapter:
    experiment = ProbeExperiment.of(table.provenance)
    statements, tables = (
        [_CAUTION, *what_is_shown(table.provenance, experiment)],
        list(probe_tables(table.rows, experiment)),
    )
    leading = 1 if len(tables) < 5 else 0
    return Chapter("Is it encoded?", statements, tables[:leading], tables[leading:])


def answers(table: Table, path: Path, probe_seed: str) -> Iterator[tuple[str, Answers]]:
    yield ENCODED, encoded(of_probe_seed(table.rows, probe_seed), ProbeExperiment.of(table.provenance).rows)


def methods(table: Table) -> Text:
    rows, experiment = table.rows, ProbeExperiment.of(table.provenance)
    text: Text = [
        "We probed for ",
        *scope_in_words(table),
        f" at {layers_in_words(table)} ({rows_in_words(table, experiment)})",
    ]
    text += [Cite("belinkov2022"), ", using ", *listed(described(experiment.probes, {*rows.method})), ". "]
    baselines: list[Text] = [[title] for name, title in _BASELINES.items() if (rows.condition == name).any()]
    baselines += [["a control task", Cite("hewitt2019control")]] * bool((rows.condition == "control_task").any())
    splits = " and ".join(sorted({cell["split"] for cell in table.provenance["cells"]}))
    text += [f"Scores are on the {splits} split", *([", beside ", *listed(baselines)] if baselines else []), ". "]
    if (share := experiment.train_share) < 1:
        text.append(f"Probes were fitted on {share:.0%} of the training sentences. ")
    if measures := described(experiment.measures or [], {*rows.measure}):
        text += ["We also measured ", *listed(measures), ". "]
    return text
