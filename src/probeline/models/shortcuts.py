"""Two ways to skip work in a forward pass: no padding, and a last block for the positions that are read alone.

Both hold only where tokens meet in plain full attention and nowhere else, so they are for listed architectures.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

MIXING = dict.fromkeys(("bert", "roberta", "xlm-roberta", "electra"), ("key", "value")) | {
    "distilbert": ("k_lin", "v_lin"),
    "gpt2": ("c_attn",),
    "gpt_neox": ("query_key_value",),
    "llama": ("k_proj", "v_proj"),
}
"""By architecture: the linear maps in a block whose outputs other positions read."""


def _attend(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, _mask: None, **options: Any) -> Any:
    """Each sequence attends to itself. Neighbours of one length make a batch, as a view of the packed tensors."""
    runs, results = options.pop("runs"), []
    parts = (one[0].split([count * length for count, length in runs], 1) for one in (query, key, value))
    for run, *own in zip(runs, *parts, strict=True):
        batch = [one.unflatten(1, run).transpose(0, 1) for one in own]
        results.append(sdpa_attention_forward(module, *batch, None, **options)[0].flatten(0, 1))
    return torch.cat(results)[None], None


AttentionInterface.register("probeline_packed", _attend)


class Padded:
    """A batch as the network takes it. `spread` gives its states as (sequences, positions, width)."""

    def __init__(self, inputs: dict[str, Any]) -> None:
        self.inputs = inputs

    def run(self, network: Any) -> None:
        network(**self.inputs)

    def places(self, sequence: Tensor, position: Tensor) -> Tensor:
        """Among all tokens of the batch."""
        return sequence * self.inputs["input_ids"].shape[1] + position

    def spread(self, states: Tensor) -> Tensor:
        return states

    def unspread(self, states: Tensor) -> Tensor:
        return states


class Packed(Padded):
    """All sequences end to end in one."""

    def __init__(self, sequences: Sequence[Sequence[int]], first_position: int) -> None:
        lengths = torch.tensor(list(map(len, sequences)))
        positions = torch.arange(int(lengths.max())).expand(len(lengths), -1)
        self._real = positions < lengths[:, None]
        self._places = (lengths.cumsum(0) - lengths)[:, None] + positions * self._real
        runs = [(len(list(own)), length) for length, own in groupby(lengths.tolist())]
        ids = torch.tensor([list(chain(*sequences))])
        super().__init__({"input_ids": ids, "position_ids": first_position + positions[self._real][None], "runs": runs})

    def run(self, network: Any) -> None:
        before, network.config._attn_implementation = network.config._attn_implementation, "probeline_packed"
        try:
            network(**self.inputs)
        finally:
            network.config._attn_implementation = before

    def places(self, sequence: Tensor, position: Tensor) -> Tensor:
        return self._places[sequence, position]

    def spread(self, states: Tensor) -> Tensor:
        return states[0].index_select(0, self._places.flatten()).unflatten(0, self._places.shape)

    def unspread(self, states: Tensor) -> Tensor:
        return states[self._real][None]


@contextmanager
def narrowed(parts: Sequence[nn.Module], mixing: Sequence[str], places: Tensor) -> Iterator[None]:
    """The linear maps in `parts` compute the tokens at `places` alone, so the other tokens' states mean nothing."""

    def forward(whole: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
        own = whole(states.flatten(0, 1)[places])
        blank = own.new_zeros(states.shape[0] * states.shape[1], own.shape[1])
        return blank.index_copy_(0, places, own).unflatten(0, states.shape[:2])

    with ExitStack() as changes:
        for name, linear in (named for part in parts for named in part.named_modules()):
            if isinstance(linear, nn.Linear) and name.rpartition(".")[2] not in mixing:
                linear.forward = partial(forward, linear.forward)  # type: ignore[method-assign]
                changes.callback(delattr, linear, "forward")
        yield
