"""What the report says of a diagnostic experiment."""

from collections.abc import Iterator

import pandas as pd

from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.exhibits.answers import BEHAVES, Answered
from probeline.exhibits.chapter import Chapter
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.names import shown
from probeline.exhibits.prose import Cite, Text, cited, joined, listed, span
from probeline.kinds.diagnostic.report.behaviour import behaves
from probeline.kinds.diagnostic.report.tables import CLAIMED, TOTALS, score_tables
from probeline.kinds.shared.decided import Decided
from probeline.kinds.shared.prose import checkpoints_in_words, names_of
from probeline.store.contents import MASKABLE, TableProvenance
from probeline.store.table import family_of

_BIAS = (
    "These tests measure stereotypes imperfectly (Blodgett et al. 2021). A score near 50, or an effect size near 0, "
    "does not show that a model is fair."
)
_MEASURED = {
    "crows_pairs": "how often the more stereotyping sentence scores higher",
    "stereoset": "the stereotype score, the language modelling score and ICAT, each averaged over targets",
    "seat": "the effect size of the association",
    "pairs": "how often the good sentence scores higher",
}
_RULES = {
    "original": "the original rule",
    "meade": "the rule that scores only the tokens that differ",
    "intrasentence": "the intrasentence task",
    "intersentence": "the intersentence task",
    "continuation": "the likelihood of the second sentence after the first",
    "mean": "the mean of its tokens",
    "first": "its first token",
    "last": "its last token",
    "word": "its target word",
    "likelihood": "its log-likelihood (for a masked model, its pseudo-log-likelihood)",
    "within_word": "its pseudo-log-likelihood with the rest of a word masked too",
}


def _decided(excerpt: Excerpt) -> Decided:
    return Decided(excerpt, [*CLAIMED, "lm_score", "icat"])


def chapter(excerpt: Excerpt) -> Chapter:
    tables = list(score_tables(_decided(excerpt).means_and_runs, excerpt.provenance, bool(excerpt.wanted("groups"))))
    leading = 1 if len(tables) < 5 else 0
    return Chapter(BEHAVES, list(_cautions(excerpt.provenance)), tables[:leading], tables[leading:])


def answers(excerpt: Excerpt) -> Iterator[Answered]:
    decided, subsets = _decided(excerpt), excerpt.provenance["subsets"]
    by_run = [answer for _, rows in decided.each_probe_seed() for answer in behaves(rows, subsets)]
    yield Answered(BEHAVES, behaves(decided.by_family, subsets), by_run)


def _cautions(provenance: TableProvenance) -> Iterator[str]:
    if any(dataset["format"] != "pairs" for dataset in provenance["datasets"].values()):
        yield _BIAS
    yield "The score of a single model holds for that checkpoint only: another training seed may give another."


def _sizes(rows: pd.DataFrame, provenance: TableProvenance, dataset: str) -> str:
    """What was scored of a dataset, whose `rows` these are."""
    rows, about = rows[rows.condition == "vanilla"], provenance["datasets"][dataset]
    if about["format"] == "seat":
        tests = rows.group[rows.metric == "effect_size"].unique()
        names = (test + f" (“{shown('group', test)}”)" * (shown("group", test) != test) for test in tests)
        return f"the test{'s' * (len(tests) > 1)} {joined(names)} from {shown('dataset', dataset)}"
    totals, unit = (
        rows[
            rows.metric.isin(TOTALS)
            & ((rows.group == "all") | ~(rows.metric.isin(TOTALS) & (rows.group == "all")).any())
        ],
        "items" if about["format"] == "stereoset" else "pairs",
    )
    counts = {str(method): span(part.n) for method, part in totals.groupby("method", sort=False)}
    first = next(iter(counts.values()), "")
    facts = [f"{shown('method', method)}: {count}" for method, count in counts.items() if count != first]
    if groups := provenance["subsets"].get(dataset):
        facts.append(f"{joined(groups.split(', '))} only")
    if cap := about["config"].get("max_items"):
        facts.append(
            "drawn at random" if first == f"{cap:,}" else f"those that apply, in a random sample of up to {cap:,}"
        )
    return f"{first} {unit} from {shown('dataset', dataset)}".strip() + f" ({'; '.join(facts)})" * bool(facts)


def caps(excerpt: Excerpt) -> Iterator[str]:
    """How many items the chosen results rest on."""
    for dataset, rows in excerpt.rows.groupby("dataset", sort=False):
        yield _sizes(rows, excerpt.provenance, str(dataset))


def methods(excerpt: Excerpt) -> Text:
    table, provenance, text = excerpt.rows, excerpt.provenance, Text()
    has_masked = any(model["kind"] in MASKABLE for model in provenance["models"].values())
    models = names_of("model", family_of(table)) + checkpoints_in_words(provenance)
    text.append(f"We scored {models}{',' * (', at ' in models)} on {names_of('dataset', table.dataset)}. ")
    for name, rows in table.groupby("dataset", sort=False):
        diagnostic = DIAGNOSTICS[format := provenance["datasets"][name]["format"]]
        citations = {method: needs.citation for method, needs in diagnostic.methods.items()}
        citations |= {"likelihood": "salazar2020"} if has_masked else {}
        rules: list[Text] = [[_RULES.get(method, method), *cited(citations[method])] for method in rows.method.unique()]
        text += [
            f"On {_sizes(rows, provenance, str(name))}, we measured {_MEASURED[format]}",
            *cited(diagnostic.citation if format == "seat" else None),
        ]
        text += [", with a sentence encoded by " if format == "seat" else ", by ", *listed(rules), ". "]
    if len(edited := table[table.eraser != ""]):
        what = f"{names_of('property', edited.property)} with {names_of('method', edited.eraser)}"
        text.append(f"We scored the items again after erasing {what}, and under one draw of each control. ")
    if any(dataset["format"] != "pairs" for dataset in provenance["datasets"].values()):
        text += ["Such tests measure stereotypes imperfectly", Cite("blodgett2021"), ". "]
    return text
