"""Fine-tune a model to label words, as a skyline for probes."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
import transformers
from torch import Tensor

from probeline.corpus.sentence import Sentence, plain
from probeline.errors import ProbelineError
from probeline.models.config import Recipe
from probeline.models.model import LanguageModel
from probeline.models.training.checkpoints import Checkpoints
from probeline.models.training.loop import optimise
from probeline.seeds import generator

UNLABELLED = -100


def fine_tune(
    model: LanguageModel,
    sentences: Sequence[Sentence],
    labels: Sequence[Sequence[str | None]],
    settings: Recipe,
    seed: int,
    checkpoints: Checkpoints,
) -> list[float]:
    """Fine-tune a model to label words.

    Each piece is trained on its word's label. What is saved is a token classifier, without the old head.
    """
    classes = {name: code for code, name in enumerate(sorted({tag for tags in labels for tag in tags if tag}))}
    draws, aligner, length = generator(seed, "training"), model.aligner, min(settings.max_length, model.window)
    network, sequences = _classifier(model, list(classes), int(draws.integers(2**63))), []
    for sentence, tags in zip(sentences, labels, strict=True):
        pieces = aligner.align(plain(sentence, "training"))
        pairs = [(piece, classes.get(tags[word] or "", UNLABELLED)) for piece, word in zip(*pieces[:2], strict=True)]
        parts = (pairs[start : start + length] for start in range(0, len(pairs), length))
        sequences += [part for part in parts if any(label != UNLABELLED for _, label in part)]

    def loss(batch: list[list[tuple[int, int]]]) -> Tensor:
        inputs = model.inputs([aligner.prefix + [piece for piece, _ in part] + aligner.suffix for part in batch])
        targets = torch.full_like(inputs["input_ids"], UNLABELLED)
        for row, part in zip(targets, batch, strict=True):
            row[len(aligner.prefix) :][: len(part)] = torch.tensor([label for _, label in part])
        logits = network(**inputs).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=UNLABELLED)

    return optimise(network, model.tokenizer, sequences, loss, settings, draws, checkpoints)


def _classifier(model: LanguageModel, classes: list[str], seed: int) -> Any:
    config = deepcopy(model.whole.config)
    if type(config) not in transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING:
        raise ProbelineError(f"transformers has no token classifier for '{config.model_type}'. Remove `property`.")
    config.id2label, config.label2id = dict(enumerate(classes)), {name: code for code, name in enumerate(classes)}
    torch.manual_seed(seed)
    network = transformers.AutoModelForTokenClassification.from_config(config)
    if missing := network.base_model.load_state_dict(model.whole.base_model.state_dict(), strict=False).missing_keys:
        raise ProbelineError(
            f"its token classifier would have random weights, such as {missing[0]}. Use another model."
        )
    return network.to(model.device)
