"""Whether a property is encoded, as the grid that opens the report says it."""

import pandas as pd

from probeline.exhibits.answers import ENCODED, Answer, Answered, Answers, Subject
from probeline.exhibits.excerpt import Excerpt
from probeline.exhibits.names import shown
from probeline.exhibits.probe_metrics import METRICS
from probeline.exhibits.prose import all_of, capital
from probeline.exhibits.summary import number
from probeline.kinds.shared.decided import of_runs, sd_of
from probeline.kinds.shared.probed import at_best, decided_scores, main_scores, whole
from probeline.sites import Site

DECODABLE = ("Decodable", "open")
NO_RANDOM = "No model with random weights was probed, so the input or the architecture alone may give this."


def encoded(rows: pd.DataFrame, unit: str = "word") -> Answers:
    """Answer whether each property is encoded, from the experiment's first probe at its best layer on dev."""
    rows = whole(rows[rows.measure == ""])
    best = at_best(main_scores(rows[rows.condition == "probe"]), rows)
    cells = dict(iter(rows.groupby(keys := ["model", "property", "dataset", "view", "train_dataset"], sort=False)))
    for _, fit in best.drop_duplicates(keys).iterrows():
        subject = Subject(
            fit.property, fit.train_dataset or fit.dataset, fit["view"], fit.train_dataset and fit.dataset
        )
        yield subject, fit.model, _encoded(cells[tuple(fit[keys])], fit, "sentences" if unit == "sentence" else "words")


def encoded_answers(excerpt: Excerpt, unit: str) -> Answered:
    decided = decided_scores(excerpt)
    by_run = [answer for _, rows in decided.each_probe_seed() for answer in encoded(rows, unit)]
    return Answered(ENCODED, encoded(decided.by_family, unit), by_run, by_consensus=True)


def _encoded(cell: pd.DataFrame, fit: pd.Series, texts: str) -> Answer:
    metric, at = fit["metric"], {"method": fit["method"], "layer": fit["layer"]}
    score, random = (number(cell, metric=metric, condition=condition, **at) for condition in ("probe", "random_model"))
    trivial = "next_word" if (cell.condition == "next_word").any() else "majority"
    floor = number(cell, metric=metric, condition=trivial)
    shallow = {"word_identity": f"memorising the {texts}", "bag_of_words": "a bag of words", "length": "length alone"}
    surfaces = [(name, number(cell, metric=metric, condition=condition)) for condition, name in shallow.items()]
    floor_name = {"majority": "the mean" if metric == "r2" else "the commonest label", "next_word": "word order alone"}
    others = [(floor_name[trivial], floor), ("random weights", random), *surfaces]
    given = ", ".join(f"{baseline.text} from {name}" for name, baseline in others if baseline.text != "–")
    sentence = (
        f"The {shown('method', fit.method)} gets this at {Site.parse(fit.layer).title}, against {given}.{of_runs(fit)}"
    )
    if (auroc := number(cell, metric="auroc", condition="probe", **at)).interval:
        inverted = ": it ranks the classes the wrong way round" * bool(auroc.high < 50)
        sentence += f" Its AUROC is {auroc.text} ({auroc.interval}){inverted}."
    if (layers := int(fit.get("among", 1))) > 1:
        sentence += f" Every row is scored, so the interval holds for {all_of(layers, 'layers')} at once."
    gain = number(cell, metric="gain_over_random_model", **at)
    # If the scored rows' commonest label is not that of training, any guess can beat the majority baseline.
    constant = number(cell, metric="commonest_scored_label").value
    # This branch is also taken where the score has no interval.
    if not score.low > max(floor.high, 0):
        bounds = f", whose own interval is {floor.interval}" * bool(floor.interval)
        word, tone, warning = "Not shown", "no", f"It is not clearly above {floor_name[trivial]}{bounds}."
    elif score.low <= constant:
        word, tone = "Not shown", "no"
        warning = f"It is not clearly above the {constant:.1f}% that the scored rows' commonest label has."
    elif random.text != "–" and not (gain.low > 0 or (gain.text == "–" and score.low > random.high)):
        word, tone, warning = "Also with random weights", "open", "It is not clearly above the untrained architecture."
    else:
        word, tone = DECODABLE if random.text == "–" else ("Yes", "yes")
        warning = " ".join(
            f"{capital(name)} is not clearly worse." for name, other in surfaces if score.low <= other.high
        )
        warning += f" {NO_RANDOM}" * (random.text == "–")
    return Answer(
        word,
        tone,
        sentence,
        score,
        f"% {METRICS[metric].title}",
        warning=warning.strip(),
        decided=tone != "no",
        sd=sd_of(fit),
    )
