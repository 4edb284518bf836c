"""What the report says of a reliability experiment."""

from collections.abc import Iterator

from probeline.exhibits.answers import Answered
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.names import shown
from probeline.exhibits.prose import Cite, Text, further_settings, span
from probeline.kinds.reliability.config import ReliabilityExperiment
from probeline.kinds.reliability.report.categories import category_tables
from probeline.kinds.reliability.report.claims import claim_tables, statements
from probeline.kinds.reliability.report.comparison import compared_answers, families_table, findings
from probeline.kinds.reliability.spread import Spread
from probeline.kinds.shared.prose import caps_in_words, names_of


def chapter(excerpt: Excerpt) -> Chapter:
    spread = Spread(excerpt)
    families, claims = families_table(spread), list(claim_tables(spread))
    is_wanted = excerpt.exhibit or len(spread.families) > 1 or (spread.rows.metric == "sd").any()
    chapter = Chapter("Would it hold again?", list(statements(spread)), claims, list(category_tables(spread)))
    if spread.compared:
        return chapter._replace(requested=[families], findings=list(findings(spread)))
    return chapter._replace(leading=[families, *claims]) if is_wanted else chapter


def answers(excerpt: Excerpt) -> Iterator[Answered]:
    """Whether the compared families differ."""
    return compared_answers(Spread(excerpt))


def caps(excerpt: Excerpt) -> Iterator[str]:
    """How many items or rows the chosen results rest on, and the caps."""
    rows = excerpt.rows[excerpt.rows.experiment != ""]
    for dataset, scores in rows[rows.metric == "score"].groupby("dataset", sort=False):
        chosen = scores if excerpt.wanted("groups") else scores[scores.group == "all"]
        methods = f" ({names_of('method', chosen.method)})" * bool(excerpt.wanted("methods"))
        if len(chosen):
            unit = "target and attribute words" if (chosen.measure == "effect_size").all() else "scored items"
            yield f"{shown('dataset', str(dataset))} has {span(chosen.n)} {unit}{methods}"
    yield from caps_in_words(excerpt.provenance, rows)


def methods(excerpt: Excerpt) -> Text:
    rows, experiment = excerpt.rows, ReliabilityExperiment.of(excerpt.provenance)
    text: Text = ["With one training seed, each result holds for that checkpoint only. "]
    if (rows.metric == "sd").any():
        text = ["Across training seeds we report means and SDs, t intervals that cover seeds and items, and how often "]
        text += ["runs disagree", Cite("aribandi2021"), ". "]
    if experiment.compare and (rows.metric == "difference").any():
        first, second = (shown("model", name) for name in experiment.compare)
        seeds = ", with seeds that are " + ("paired" if experiment.paired else "independent")
        text += [f"We compared {first} with {second} on the same items{seeds * bool((rows.metric == 'sd').any())}. "]
    if len(losses := rows[(rows.measure == "held_out_loss") & (rows.metric == "score")]):
        text.append(
            f"As a yardstick of each model's quality, we measured its loss on {span(losses.n)} pieces of the dev split "
            f"of {shown('dataset', losses.dataset.iloc[0])}. "
        )
    return [*text, further_settings(experiment, "differences")]
