"""How a batch lies in the network's tensors: padded, or packed into one sequence."""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward


def _attend(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, _mask: None, **options: Any) -> Any:
    """Attention within each sequence. Adjacent sequences of equal length form a batch, as a view of the tensors."""
    runs, results = options.pop("runs"), []
    parts = (tensor[0].split([count * length for count, length in runs], 1) for tensor in (query, key, value))
    for run, *projections in zip(runs, *parts, strict=True):
        batch = [tensor.unflatten(1, run).transpose(0, 1) for tensor in projections]
        results.append(sdpa_attention_forward(module, *batch, None, **options)[0].flatten(0, 1))
    return torch.cat(results)[None], None


AttentionInterface.register("probeline_packed", _attend)


class Padded:
    """A batch as the network takes it. `spread` gives its states as (sequences, positions, width)."""

    def __init__(self, inputs: dict[str, Any], time_first: bool = False) -> None:
        """With `time_first`, the network's blocks have the positions as their first axis."""
        self.inputs, self._time_first = inputs, time_first

    def run(self, network: Any) -> Any:
        return network(**self.inputs)

    def places(self, sequence: Tensor, position: Tensor) -> Tensor:
        """The indices of these positions among all tokens of the flattened batch."""
        return sequence * self.inputs["input_ids"].shape[1] + position

    def spread(self, states: Tensor, of_block: bool) -> Tensor:
        """A (sequences, positions, width) view, without padding that the network added itself, as Longformer does."""
        states = states.transpose(0, 1) if of_block and self._time_first else states
        return states[:, : self.inputs["input_ids"].shape[1]]

    def unspread(self, edited: Tensor, states: Tensor, of_block: bool) -> Tensor:
        """The inverse of `spread`: `states` in the network's layout, with the `edited` values in it."""
        whole = states.clone()
        self.spread(whole, of_block).copy_(edited)
        return whole


class Packed(Padded):
    """A batch whose sequences are concatenated into a single sequence, without padding."""

    def __init__(self, sequences: Sequence[Sequence[int]], first_position: int) -> None:
        lengths = torch.tensor(list(map(len, sequences)))
        positions = torch.arange(int(lengths.max())).expand(len(lengths), -1)
        self._real = positions < lengths[:, None]
        self._places = (lengths.cumsum(0) - lengths)[:, None] + positions * self._real
        runs = [(len(list(group)), length) for length, group in groupby(lengths.tolist())]
        ids = torch.tensor([list(chain(*sequences))])
        super().__init__({"input_ids": ids, "position_ids": first_position + positions[self._real][None], "runs": runs})

    def run(self, network: Any) -> Any:
        before, network.config._attn_implementation = network.config._attn_implementation, "probeline_packed"
        try:
            return network(**self.inputs)
        finally:
            network.config._attn_implementation = before

    def places(self, sequence: Tensor, position: Tensor) -> Tensor:
        return self._places[sequence, position]

    def spread(self, states: Tensor, of_block: bool) -> Tensor:
        return states[0].index_select(0, self._places.flatten()).unflatten(0, self._places.shape)

    def unspread(self, edited: Tensor, states: Tensor, of_block: bool) -> Tensor:
        return edited[self._real][None]
