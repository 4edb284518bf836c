"""What each layer already predicts: the logit lens, and the tuned lens (Belrose et al. 2023)."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, repeat

import numpy as np
import torch
from torch import Tensor, nn

from probeline.errors import ProbelineError
from probeline.measures.model_trial import ModelTrial
from probeline.measures.trial import Result
from probeline.models.readout import Predictions, score_edits
from probeline.models.selection import NO_TARGET
from probeline.models.unembedding import Unembedding
from probeline.probes.batches import Batches
from probeline.probes.descent import descend, seeded
from probeline.sites import HEAD
from probeline.store.rows import Rows
from probeline.store.stream import Matrix, blocks, side_by_side

BATCH, EPOCH = 128, 40  # rows, and batches between two evaluations on dev; each row costs a whole vocabulary of logits
DEV_ROWS = 2048

Lens = Callable[[Tensor], Tensor]
"""From a layer's states to `head` rows."""


def logit_lens(trial: ModelTrial, layer: str) -> Iterator[Result]:
    if layer.isdecimal():
        yield from _scores(trial, layer, _unembedding(trial))


def tuned_lens(trial: ModelTrial, layer: str, learning_rate: float, max_epochs: int) -> Iterator[Result]:
    if layer == str(len(trial.model.blocks)):  # there the logit lens is the model itself
        yield from logit_lens(trial, layer)
    elif layer.isdecimal():
        yield from _scores(trial, layer, _tuned(trial, layer, learning_rate, max_epochs))


class Translator(nn.Module):
    """The affine map h + A h + b, which starts as the identity.

    A acts on standardised units, so that one learning rate suits every layer. Medians keep the few huge states, such as
    those of a causal model's first token, from setting the scales.
    """

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self._centre = sample.median(0).values
        spread = 1.5 * (sample - self._centre).abs().median(0).values
        self._size = float(spread.median()) or float(sample.std()) or 1.0
        self._spread = spread.clamp(min=self._size)
        self.weight = nn.Parameter(sample.new_zeros(sample.shape[1], sample.shape[1]))
        self.bias = nn.Parameter(sample.new_zeros(sample.shape[1]))

    def forward(self, states: Tensor) -> Tensor:
        return states + self._size * nn.functional.linear(
            (states - self._centre) / self._spread, self.weight, self.bias
        )


def _unembedding(trial: ModelTrial) -> Unembedding:
    return trial.once("unembedding", lambda: Unembedding(trial.model))


def _tuned(trial: ModelTrial, layer: str, learning_rate: float, max_epochs: int) -> Lens:
    """Train on the KL from the model's own predictions. No label is read."""
    unembed, dev, width = _unembedding(trial), trial.rows["dev"], trial.rows["train"].width(layer)
    splits = {"train": trial.rows["train"], "dev": dev.where(np.argsort(trial.shuffled(dev)) < DEV_ROWS)}
    x = trial.within_budget(
        {role: side_by_side(rows.stream(layer), rows.stream(HEAD)) for role, rows in splits.items()}
    )
    readout, held = trial.model.readout.in_float32(), np.asarray(x["dev"])

    def lens(states: Tensor) -> Tensor:
        return unembed(translator(states))

    def with_gradient_of_kl(rows: Tensor) -> Tensor:
        read = lens(rows[:, :width])
        return (read * readout.slopes(read, rows[:, width:])).sum(1).mean()

    def dev_kl() -> Tensor:
        return torch.tensor(
            _predictions(trial, lens, held[:, :width], held[:, width:], np.zeros(len(held)))[1].kl
        ).mean()

    with seeded(trial.seed):
        passes = repeat(Batches(x["train"], torch.empty(len(x["train"])), partial(_tensor, trial=trial), BATCH))
        batches = (rows for rows, _ in chain.from_iterable(passes))
        translator = Translator(torch.cat([*islice(batches, EPOCH)])[:, :width])
        rates = [(translator.parameters(), learning_rate)]
        epoch = partial(islice, batches, EPOCH)
        trial.unconverged += not descend(translator, with_gradient_of_kl, epoch, dev_kl, rates, max_epochs)
    return lens


@torch.no_grad()
def _predictions(
    trial: ModelTrial, lens: Lens, states: np.ndarray, head: np.ndarray, targets: np.ndarray
) -> list[Predictions]:
    """Those of the model, from its `head` rows, and those of the lens."""
    read = torch.cat([lens(batch) for batch in _tensor(states, trial).split(BATCH)]).cpu().numpy()
    return score_edits(trial.model.readout, head, targets, [(head - read, None)])


def _scores(trial: ModelTrial, layer: str, lens: Lens) -> Iterator[Result]:
    rows, targets = trial.once("scored", lambda: _with_targets(trial.rows["scored"]))
    own, parts, head = [], [], rows.stream(HEAD)
    for place, states in blocks(rows.stream(layer)):
        plain, through = _predictions(trial, lens, states, head[place], targets[place])
        own.append(plain.predicted)
        parts.append(through)
    predicted, _, kl = map(np.concatenate, zip(*parts, strict=True))
    yield Result("kl", kl.clip(min=0), rows=rows)
    commonest = trial.once("commonest", lambda: np.bincount(_with_targets(trial.rows["train"])[1]).argmax())
    for key, said in (({}, predicted), ({"condition": "whole_model"}, np.concatenate(own))):
        yield Result("lm_accuracy", 100.0 * (said == targets), key, rows=rows)
    yield Result("lm_accuracy", 100.0 * (targets == commonest), {"condition": "majority"}, rows=rows)
    if trial.model.kind == "masked" and trial.row_settings[rows.split].view == "unmasked":
        trial.notes.append("the model sees the piece that it predicts. `views: [masked]` asks for a real prediction.")


def _with_targets(rows: Rows) -> tuple[Rows, np.ndarray]:
    """The rows that have a piece to predict, and those pieces. A causal model's last one has none."""
    targets = rows.dump.target[rows.numbers]
    if not (known := targets != NO_TARGET).any():
        raise ProbelineError(f"no {rows.split} text has a second piece to predict. Give longer texts.")
    return rows.where(known), targets[known]


def _tensor(rows: Matrix, trial: ModelTrial) -> Tensor:
    return torch.from_numpy(np.asarray(rows)).to(trial.model.device)
