"""The loss on held-out text: the yardstick by which models of a family are equally good."""

from collections.abc import Container, Sequence

import numpy as np

from probeline.behaviours.queries import causal, masked
from probeline.corpus.sentence import Sentence, plain
from probeline.errors import ProbelineError
from probeline.models.scoring import Query, Scorer
from probeline.seeds import generator

STRIDE = 7  # a masked model sees every seventh piece masked: about the 15% of its training


def held_out_loss(
    scorer: Scorer, sentences: Sequence[Sentence], tokens: int, seed: int, left_out: Container[int] = ()
) -> dict[str, np.ndarray]:
    """The `loss` in nats and the `sentence` of each piece, for a seeded sample of about `tokens` pieces."""
    model, owners = scorer.model, []
    queries: list[Query] = []
    for number in generator(seed, "held-out sentences").permutation(len(sentences)).tolist():
        if number in left_out:
            continue
        pieces = model.aligner.align(plain(sentences[number], "the held-out loss")).ids
        for ids in (pieces[start : start + model.window] for start in range(0, len(pieces), model.window)):
            if model.kind == "causal":
                queries += causal(model, ids)
            else:
                stride = STRIDE if model.kind == "masked" else len(ids)  # a decoder would be fed the other masks
                queries += [masked(model, ids, at, range(at % stride, len(ids), stride)) for at in range(len(ids))]
        owners += [number] * len(pieces)
        if len(queries) >= tokens:
            break
    if not queries:
        raise ProbelineError("the tokenizer turns the held-out text into no piece. Name another `yardstick`.")
    return {"loss": -scorer.log_probabilities(queries)[0], "sentence": np.array(owners)}
