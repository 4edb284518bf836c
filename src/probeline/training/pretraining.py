"""Train a language model on its own objective, from random weights or from a checkpoint."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from tqdm import trange

from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError, suggest
from probeline.models.model import LanguageModel
from probeline.seeds import generator

POOL = 16  # batches that are sorted by length together, so that little is padding


def fresh_model(base: LanguageModel, architecture: dict[str, Any], seed: int) -> LanguageModel:
    """The tokenizer and the architecture of `base`, with these changes and with random weights."""
    config = transformers.AutoConfig.from_pretrained(base.folder)
    known = [*config.to_dict(), *config.attribute_map]
    if unknown := [key for key in architecture if key not in known]:
        raise ProbelineError(f"its config has no '{unknown[0]}' for `architecture`. {suggest(unknown[0], known)}")
    with tempfile.TemporaryDirectory() as folder:
        try:
            config.update(architecture)
            config.save_pretrained(folder)
            base.tokenizer.save_pretrained(folder)
            return LanguageModel(Path(folder), device=base.device, random_seed=seed)
        except MemoryError:
            raise
        except Exception as error:  # each architecture has errors of its own
            cause = " ".join(str(error.__cause__ or error).split())[:300]
            raise ProbelineError(f"no model can be built with this `architecture` ({cause}). Correct it.") from error


def train(
    model: LanguageModel,
    sentences: Sequence[Sentence],
    settings: dict[str, Any],
    seed: int,
    kept: Sequence[int],
    folder: Path,
) -> list[float]:
    """Save the model after each of the `kept` steps, in a subfolder of that name. Returns each step's loss."""
    network, steps = model.network, settings["steps"]
    if model.output is None or model.classes or (model.kind == "masked" and model.aligner.mask_id is None):
        raise ProbelineError("it has no head that predicts words, or no mask token. Start from a language model.")
    if model.kind == "causal" and not model.aligner.start:
        raise ProbelineError("its tokenizer has no start token. Start from another model.")
    draws = generator(seed, "training")
    batches = _batches(_sequences(model, sentences, settings["max_length"]), settings["batch_size"], draws)
    weights = list(network.float().train().requires_grad_(True).parameters())
    groups = [
        {"params": [one for one in weights if one.ndim > 1], "weight_decay": settings["weight_decay"]},
        {"params": [one for one in weights if one.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, settings["learning_rate"], fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, round(settings["warmup"] * steps), steps)
    losses = []
    torch.manual_seed(int(draws.integers(2**63)))  # for dropout
    for step in trange(steps + 1, desc="training", unit="step", delay=2, mininterval=5):
        if step in kept:
            network.save_pretrained(folder / str(step))
            model.tokenizer.save_pretrained(folder / str(step))
        if step == steps:
            break
        loss = _loss(model, next(batches), settings["mask_rate"], draws)
        optimiser.zero_grad()
        loss.backward()
        if not (loss + torch.nn.utils.clip_grad_norm_(weights, 1.0)).isfinite():
            raise ProbelineError(f"training diverged at step {step + 1}. Lower `learning_rate`.")
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    return losses


def _sequences(model: LanguageModel, sentences: Sequence[Sentence], length: int) -> list[list[int]]:
    length = min(length, model.window - 1)  # room for a start token that the tokenizer does not add
    texts = (model.aligner.align(sentence).ids for sentence in sentences)
    if not (sequences := [ids[start : start + length] for ids in texts for start in range(0, len(ids), length)]):
        raise ProbelineError("the tokenizer turns the training text into no piece. Name another dataset.")
    return sequences


def _batches(sequences: list[list[int]], size: int, draws: np.random.Generator) -> Iterator[list[list[int]]]:
    """Epoch after epoch, each in a new order."""
    waiting: list[int] = []
    while True:
        while len(waiting) < POOL * size:
            waiting += draws.permutation(len(sequences)).tolist()
        pool, waiting = sorted((sequences[n] for n in waiting[: POOL * size]), key=len), waiting[POOL * size :]
        yield from (pool[start * size : (start + 1) * size] for start in draws.permutation(POOL))


def _loss(model: LanguageModel, batch: list[list[int]], mask_rate: float, draws: np.random.Generator) -> Tensor:
    """The mean over the predicted pieces. The output matrix meets only those."""
    aligner, targets = model.aligner, np.concatenate(batch)
    rows = np.repeat(np.arange(len(batch)), list(map(len, batch)))
    places = np.concatenate([np.arange(len(ids)) for ids in batch])
    if model.kind == "causal":
        inputs, places = model.inputs([aligner.start + ids[:-1] for ids in batch]), places + len(aligner.start) - 1
    else:
        inputs = model.inputs([aligner.prefix + ids + aligner.suffix for ids in batch])
        chosen = draws.permutation(len(targets))[: max(round(mask_rate * len(targets)), 1)]
        rows, places, targets = rows[chosen], places[chosen] + len(aligner.prefix), targets[chosen]
        # As for BERT: 80% become the mask token, 10% a random one, and 10% stay.
        fate, others = draws.random(len(chosen)), draws.integers(len(model.tokenizer), size=len(chosen))
        shown = np.select([fate < 0.8, fate < 0.9], [np.full(len(chosen), aligner.mask_id), others], targets)
        inputs["input_ids"][rows, places] = torch.as_tensor(shown, device=model.device)
    assert model.output is not None
    with model.output.register_forward_pre_hook(lambda _, args: (args[0][rows, places],)):
        logits = model.network(**inputs).logits
    return torch.nn.functional.cross_entropy(logits, torch.as_tensor(targets, device=model.device))
