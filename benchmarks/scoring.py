"""Time pseudo-log-likelihood scoring against the one-mask-a-pass loop and minicons, on the same work in one run.

Needs CrowS-Pairs (downloaded, or from PROBELINE_MIRROR) and bert-base-uncased. Run it on an idle machine.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from minicons.scorer import MaskedLMScorer

from probeline.config.catalogue import catalogue
from probeline.config.scoring import DIAGNOSTICS
from probeline.corpus.download import download
from probeline.corpus.items import choose, read_items
from probeline.diagnostics import minimal_pairs
from probeline.models.fetch import fetch
from probeline.models.model import LanguageModel
from probeline.models.scoring import Scorer

BATCH_SIZES = (1, 2, 4, 8, 16)  # minicons', in sentences
TOLERANCE = 1e-3  # nats a sentence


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
        ids = model.tokenizer(sentence, return_tensors="pt").input_ids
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=12)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    folder, sentences = fetch("google-bert/bert-base-uncased"), crows_sentences(arguments.pairs)
    model, peer = LanguageModel(folder), MaskedLMScorer(str(folder), "cpu")
    peer.tokenizer.batch_encode_plus = peer.tokenizer.__call__  # minicons 0.3.39 uses the name of transformers 4
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, {len(sentences)} sentences")
    expected = ours(model, sentences)

    def seconds(name: str, score: Callable[[list[str]], np.ndarray]) -> float:
        start = time.perf_counter()
        difference = np.abs(score(sentences) - expected).max()
        elapsed = time.perf_counter() - start
        print(f"  {name}: {elapsed:.1f} s; the largest difference is {difference:.0e}", flush=True)
        if not difference < TOLERANCE:
            raise SystemExit("the two sides disagree")
        return elapsed

    best = min(BATCH_SIZES, key=lambda size: seconds(f"minicons, {size} a batch", partial(with_minicons, peer, size)))
    sides = {
        "probeline": partial(ours, model),
        "one mask a pass": partial(loop, model),
        f"minicons at its best batch size ({best})": partial(with_minicons, peer, best),
    }
    # In turn, so that a drift in the machine's speed hits all.
    own, *others = zip(*([seconds(*side) for side in sides.items()] for _ in range(arguments.repeats)), strict=True)
    for name, times, target in zip(list(sides)[1:], others, (2.5, 1), strict=True):
        ratios = sorted(slow / fast for fast, slow in zip(own, times, strict=True))
        print(f"against {name}: {statistics.median(own):.1f} s against {statistics.median(times):.1f} s: ", end="")
        print(f"{statistics.median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f}; the target is {target})")


if __name__ == "__main__":
    main()
