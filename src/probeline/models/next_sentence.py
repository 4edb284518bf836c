"""A model with its next-sentence head, as BERT was pre-trained with."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.modeling_utils import load_state_dict

from probeline.models.files import weight_files
from probeline.models.model import LanguageModel

FOLLOWS = 0  # the class "the second sentence comes after the first"


class NextSentenceModel(LanguageModel):
    """A classifier of sentence pairs.

    Its input is the prefix, the first sentence, the suffix, the second, the suffix.
    """

    @classmethod
    def beside(cls, model: LanguageModel) -> "NextSentenceModel":
        return cls(
            model.folder,
            str(model.network.dtype).removeprefix("torch."),
            model.device,
            None,
            model.remote_code,
            model.weights_mb,
        )

    def _task(self, config: Any) -> tuple[Any, list[str] | None]:
        return transformers.AutoModelForNextSentencePrediction, ["follows", "does not follow"]

    def inputs(self, sequences: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        inputs = super().inputs(sequences)
        ends = (inputs["input_ids"] == self.aligner.suffix[-1]).long()
        return inputs | {"token_type_ids": (ends.cumsum(1) - ends).clamp(max=1)}


def has_next_sentence_head(model: LanguageModel) -> bool:
    """Whether the checkpoint holds the head's weights. If not, transformers would fill in random ones."""
    if type(model.network.config) not in transformers.MODEL_FOR_NEXT_SENTENCE_PREDICTION_MAPPING or model.classes:
        return False
    if not model.aligner.suffix or model.remote_code:
        return False
    with torch.device("meta"):
        needed = transformers.AutoModelForNextSentencePrediction.from_config(deepcopy(model.network.config))
    stored = {name for file in weight_files(model.folder) for name in load_state_dict(str(file), map_location="meta")}
    return needed.state_dict().keys() - model.network.state_dict().keys() <= stored
