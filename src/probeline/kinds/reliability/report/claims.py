"""Plain sentences on what a reliability experiment allows one to claim, and what it does not."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from probeline.exhibits.summary import Line, Number, PValue, Summary
from probeline.kinds.reliability.config import ReliabilityExperiment
from probeline.kinds.reliability.spread import Spread
from probeline.kinds.shared.verdicts import INCONCLUSIVE
from probeline.stats.family import FEW_SEEDS
from probeline.stats.scales import CHANGE, LEVEL, MEASURES
from probeline.store.measures import QUANTITY
from probeline.store.weights import repeated_seeds

FIRM_KAPPA = 0.8  # the usual bar for drawing conclusions from single judgements
EQUALLY_GOOD = 0.02  # the widest range of held-out losses, as a share of their mean


class Finding:
    """One quantity of a reliability table."""

    def __init__(self, spread: Spread, quantity: Mapping[str, Any]) -> None:
        self._spread, self.quantity, self.scale = spread, quantity, MEASURES[quantity["measure"]]

    def rows(self, metric: str, **changed: str) -> pd.DataFrame:
        return self._spread.of(self.quantity, metric, **changed)

    def number(self, metric: str, digits: int | None = None, versus: str = "", **changed: Any) -> Number:
        rows = self.rows(metric, **changed)
        if (rows := rows[rows.versus == versus]).empty:
            return Number()
        row = rows.iloc[0]
        return Number(row.value, row.ci_low, row.ci_high, self.scale.digits if digits is None else digits)

    def value(self, metric: str, versus: str = "", **changed: Any) -> float:
        return self.number(metric, versus=versus, **changed).value

    def text(self, value: float) -> str:
        return Number(value, digits=self.scale.digits).text

    @property
    def seeds(self) -> int:
        return int(self.rows("mean").n.iloc[0])

    @property
    def has_direction(self) -> bool:
        """Whether the quantity may be claimed to differ from no effect."""
        mean, neutral = self.number("mean"), self.scale.neutral
        return neutral is not None and self.value("p_holm") <= LEVEL and (mean.low > neutral or mean.high < neutral)


def statements(spread: Spread) -> Iterator[str]:
    """Yield the statements that hold for a whole family."""
    models = spread.provenance["models"]
    repeated = repeated_seeds(models)
    for family, last in spread.provenance["last"].items():
        members = {
            name: model["config"] for name, model in models.items() if (model["config"]["family"] or name) == family
        }
        final = [name for name, config in members.items() if config["checkpoint"] == last]
        if (seeds := len({*final} - {*repeated})) < len(final):
            yield (
                f"Seeds with the same weights count as one, which leaves {seeds} of the {len(final)} that {family} "
                "names. Check its `path` and `revision`."
            )
        if seeds == 1:
            yield (
                f"The model {family} has one seed, so every result holds for that checkpoint only. Nothing here says "
                "what another training run would give: add `seeds` to find out."
            )
        else:
            shared = (training := members[final[0]]["train"]) and not training["from_scratch"]
            few = " So few bound little, and their intervals are very wide." if seeds < FEW_SEEDS else ""
            yield f"The family {family} has {seeds} seeds.{few}" + (
                " They continue one checkpoint, so they show the variation of this training, not that of pre-training."
                if shared
                else ""
            )
        losses = spread.final[(spread.final.model == family) & (spread.final.measure == "held_out_loss")]
        if len(scores := losses[losses.metric == "score"]):
            yield _yardstick(family, scores)
        for headline in spread.headlines[spread.headlines.model == family].to_dict("records"):
            by_seed, by_step = (
                Finding(spread, headline).value(f"kappa_same_{key}", checkpoint="") for key in ("seed", "checkpoint")
            )
            if not np.isnan(by_seed - by_step):
                gap = Finding(spread, headline).number("kappa_gap", 2, checkpoint="")
                by = "cluster by seed" if gap.low > 0 else "cluster by training step" if gap.high < 0 else ""
                tested = f"The gap's interval is {gap.interval}." if gap.interval else "The gap has no interval."
                yield (
                    f"On {headline['name']}, these runs of {family} {by or 'are not shown to cluster'}: kappa is "
                    f"{by_seed:z.2f} between checkpoints of one seed, and {by_step:z.2f} between seeds at one "
                    f"checkpoint. {tested}"
                )


def _yardstick(family: str, scores: pd.DataFrame) -> str:
    start, (low, high) = f"The held-out loss of {family} on {scores.dataset.iloc[0]}", scores.value.agg(["min", "max"])
    if len(scores) == 1:
        return f"{start} is {low:.3f} nats."
    gap = (high - low) / scores.value.mean()
    verdict = "are about equally good" if gap <= EQUALLY_GOOD else "are not equally good, which may explain other gaps"
    return (
        f"{start} runs from {low:.3f} to {high:.3f} nats, a range of {gap:.1%}: by this yardstick the seeds {verdict}."
    )


def claim_tables(spread: Spread) -> Iterator[Summary]:
    help = (
        "The mean has a 95% interval over seeds and items. Claims are Holm-corrected over the categories, layers and "
        "methods of the same experiment and measure. A probe's layer is the best on dev. A difference that may not be "
        "claimed is not shown to be absent: any value in the interval remains possible."
    )
    for family in spread.families:
        lines: list[Line] = []
        for quantity in spread.headlines[spread.headlines.model == family].to_dict("records"):
            result = Finding(spread, quantity)
            said = [
                *_direction(result),
                *_verdicts(result),
                *_erasure(result),
                *_single_runs(result),
                *_methods(result),
            ]
            line: Line = {
                "result": quantity["name"],
                "mean": result.number("mean"),
                "SD": result.number("sd")._replace(low=np.nan),
            }
            for heading, allowed in (("you may claim", True), ("you may not claim", False)):
                line[heading] = "\n".join(f"• {text}" for may, text in said if may == allowed)
            lines.append(line)
        yield Summary(f"What may be claimed of {family}", help, lines)
    if compared := ReliabilityExperiment.of(spread.provenance).compare:
        yield _comparison(spread, *compared)


Claim = tuple[bool, str]
"""Whether the claim may be made, and its text with the reason."""


def _direction(result: Finding) -> Iterator[Claim]:
    mean, neutral = result.number("mean"), result.scale.neutral
    scope = "on average over seeds" if result.seeds > 1 else "for this checkpoint only"
    if np.isnan(mean.low):
        yield False, "Anything: the items are too few, or too much alike, for an interval."
    elif neutral is None:
        yield True, f"That it is {mean.interval}, {scope}."
    elif result.has_direction:
        yield True, f"That it is {'above' if mean.value > neutral else 'below'} {neutral:g}, {scope}."
    else:
        corrected = "" if mean.low <= neutral <= mean.high else " (not after correction)"
        yield False, f"That it differs from {neutral:g}{corrected}."
    if result.seeds == 1:
        yield False, "That another seed would give the same."


def _verdicts(result: Finding) -> Iterator[Claim]:
    if len(counts := result.rows("runs_with_verdict")) > 1:
        yield (
            False,
            f"One verdict: the runs say {', '.join(f'“{r.versus}” ({r.value:.0f})' for r in counts.itertuples())}.",
        )
    elif len(counts):
        runs = f"all {counts.n.iloc[0]:.0f} runs" if counts.n.iloc[0] > 1 else "this run"
        if (verdict := counts.versus.iloc[0]) == INCONCLUSIVE:
            yield False, f"That the property is used, or unused: the verdict is inconclusive in {runs}."
        else:
            yield True, f"The verdict “{verdict}”, as in {runs}."


def _erasure(result: Finding) -> Iterator[Claim]:
    if result.quantity["measure"].endswith(CHANGE) and not np.isnan(sd := result.value("unedited_sd")):
        mean, random = result.number("mean"), result.number("mean", condition="random")
        beyond = (mean.low > sd or mean.high < -sd) and result.value("p_holm") <= LEVEL
        ratio = f"{result.value('change_over_sd'):.1f} times the seeds' SD; a random edit moves it by {random.text}"
        yield beyond, f"That erasure moves it more than the seed does (the change is {ratio})."


def _single_runs(result: Finding) -> Iterator[Claim]:
    flipped = [
        f"{what} in {share:.0f}%"
        for what, metric in (("the sign", "sign_flips"), ("significance", "significance_flips"))
        if (share := result.value(metric)) > 0
    ]
    if flipped:
        yield False, f"That one run settles it: two runs disagree on {' and on '.join(flipped)} of cases."
    if result.seeds >= FEW_SEEDS and result.value("sd") > 0 and not result.quantity["measure"].endswith(CHANGE):
        gap = float(stdtrit(result.seeds - 1, 0.975)) * np.sqrt(2) * result.value("sd")
        yield False, f"That a gap under {result.text(gap)} between two such models is more than the seed."
    if not np.isnan(kappa := result.value("kappa")):
        yield kappa >= FIRM_KAPPA, f"That runs agree on single items (kappa {kappa:z.2f})."


def _methods(result: Finding) -> Iterator[Claim]:
    for row in result.rows("method_difference").itertuples():
        opposed = result.value("method_sign_flips", row.versus)
        if opposed > 0 or row.ci_low > 0 or row.ci_high < 0:
            sign = f", and the other sign in {opposed:.0f}% of runs" if opposed > 0 else ""
            moved = f"{result.text(abs(row.value))} {'less' if row.value > 0 else 'more'}"
            yield False, f"That the method is immaterial: {row.versus} gives {moved}{sign}."


def _comparison(spread: Spread, first: str, second: str) -> Summary:
    lines: list[Line] = []
    losses = spread.final[(spread.final.measure == "held_out_loss") & (spread.final.metric == "difference")]
    # The headlines of both families are compared, since each has its own best layer.
    both = spread.headlines[spread.headlines.model.isin([first, second])]
    both = both.assign(model=first, checkpoint=spread.provenance["last"][first]).drop_duplicates(QUANTITY)
    for quantity in [*both.to_dict("records"), *losses.to_dict("records")]:
        result = Finding(spread, quantity)
        if (rows := result.rows("difference")).empty:
            continue
        difference = result.number("difference", versus=second)
        if result.value("p_holm", second) <= LEVEL:
            claim = f"It is {'higher' if difference.value > 0 else 'lower'} for {first}."
        else:
            claim = "Neither is shown to be higher."
        if rows.n.iloc[0] == 1:
            claim += " A side with one seed stands for that checkpoint only."
        lines.append(
            {
                "result": quantity.get("name") or spread.describe(quantity),
                "difference": difference,
                "Multi-Bootstrap": result.number("difference_multi_bootstrap", versus=second),
                "p, Holm": PValue(*result.number("p_holm", 3, second)),
                "reversed (%)": result.number("order_flips", 0, second),
                "you may claim": claim,
            }
        )
    help = (
        "Intervals cover seeds and items. A claim needs the t test's p, after Holm's correction, to be at most "
        f"{LEVEL}. Reversed: how often one run of "
        "each puts them in the other order. Losses are compared only for the same objective and pieces."
    )
    return Summary(f"{first} minus {second}", help, lines)
