"""Pseudo-log-likelihood scoring against minicons and the one-mask-a-pass loop."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from inputs import bert
from minicons.scorer import MaskedLMScorer
from race import DEVICE, OURS, race, require

from probeline.behaviours.diagnostics import minimal_pairs
from probeline.behaviours.diagnostics.registry import DIAGNOSTICS
from probeline.corpus.catalogue import catalogue
from probeline.corpus.download import download
from probeline.corpus.items import choose, read_items
from probeline.models.model import LanguageModel
from probeline.models.scoring import Scorer

PAIRS, BATCH_SIZES = (5, (1, 2, 4)) if DEVICE == "cpu" else (200, (16, 64))  # minicons', in sentences


def crows_sentences(pairs: int) -> list[str]:
    entry = catalogue()["crows_pairs"]
    (file,) = entry.files["path"]
    with tempfile.TemporaryDirectory() as folder:
        download(f"{entry.base}{file.url}", file.sha256, path := Path(folder, "crows"))
        items = read_items([(path, "CrowS-Pairs")], DIAGNOSTICS["crows_pairs"].reader, {})
    return [items[place][side] for place in choose(items, None, pairs, 0) for side in ("sent_more", "sent_less")]


def ours(model: LanguageModel, sentences: list[str]) -> np.ndarray:
    items = [{"sentence_good": a, "sentence_bad": b} for a, b in zip(sentences[::2], sentences[1::2], strict=True)]
    return minimal_pairs.score(Scorer(model), items, ["likelihood"])["likelihood"].values.ravel()


@torch.inference_mode()
def loop(model: LanguageModel, sentences: list[str]) -> np.ndarray:
    scores = np.zeros(len(sentences))
    for number, sentence in enumerate(sentences):
        ids = model.tokenizer(sentence, return_tensors="pt").input_ids.to(DEVICE)
        for position in range(1, ids.shape[1] - 1):
            masked = ids.clone()
            masked[0, position] = model.tokenizer.mask_token_id
            scores[number] += model.network(masked).logits[0, position].log_softmax(0)[ids[0, position]].item()
    return scores


def with_minicons(scorer: Any, size: int, sentences: list[str]) -> np.ndarray:
    """Sorted by length, which spares it padding."""
    order = np.argsort([len(ids) for ids in scorer.tokenizer(sentences).input_ids])
    scores = np.zeros(len(sentences))
    for start in range(0, len(order), size):
        batch = order[start : start + size]
        scores[batch] = scorer.sequence_score([sentences[n] for n in batch], reduction=lambda x: x.sum(0).item())
    return scores


def main() -> None:
    model, sentences = bert("float32", DEVICE), crows_sentences(PAIRS)
    peer = MaskedLMScorer(str(model.folder), DEVICE)
    peer.tokenizer.batch_encode_plus = peer.tokenizer.__call__  # minicons 0.3.39 uses the name of transformers 4
    ours(model, ["A dog.", "A dogs."])
    with_minicons(peer, 1, ["A dog."])
    sides = {OURS: partial(ours, model, sentences), "one mask a pass": partial(loop, model, sentences)}
    sides |= {f"minicons, {size} a batch": partial(with_minicons, peer, size, sentences) for size in BATCH_SIZES}
    own, *others = race(f"The pseudo-log-likelihood of {len(sentences)} CrowS-Pairs sentences", dict(sides)).values()
    require("the largest difference, in nats", max(np.abs(other - own).max() for other in others), 1e-3)


if __name__ == "__main__":
    main()
