"""Test the parts of blocks that their names suggest. Only those that pass are sites of the model."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from probeline.models.model import LanguageModel
from probeline.models.shortcuts import SHORT, close
from probeline.sites import ATTENTION, DECODER, HEADS, MLP


def sites_of(model: LanguageModel) -> dict[str, list[int]]:
    """The shape of each part of each block, by its name."""
    sites, tried = dict[str, list[int]](), dict[object, dict[str, list[int]]]()
    for stack, blocks in (("", model.blocks), (DECODER, model.decoder_blocks)):
        for number, block in enumerate(blocks, 1):
            build = stack, *((name, weights.shape) for name, weights in block.named_parameters())
            if build not in tried:  # one trial serves all blocks that are built alike
                tried[build] = dict(_parts(model, block, stack, number))
            sites |= {f"{stack}{number}.{part}": shape for part, shape in tried[build].items()}
    return sites


def _parts(model: LanguageModel, block: nn.Module, stack: str, number: int) -> Iterator[tuple[str, list[int]]]:
    ids, name, found = model.trial(SHORT), f"{stack}{number}", {}
    for part in model.taps(block):
        site = f"{name}.{part.replace('*', '1')}"
        with suppress(Exception):  # the module may be called in chunks or not at all, or heads may differ in width
            found[part] = [model.heads(bool(stack))] * (part == HEADS) + [model.states([ids], [site])[site].shape[-1]]
    halves = [f"{name}.{part}" for part in (ATTENTION, MLP) if found.get(part) == [model.width]]
    added = _added(model, block, ids, [f"{stack}{number - 1}", name], halves) if halves else []
    return ((part, shape) for part, shape in found.items() if part not in (ATTENTION, MLP) or f"{name}.{part}" in added)


def _added(model: LanguageModel, block: nn.Module, ids: list[int], ends: list[str], halves: list[str]) -> list[str]:
    """Those of the `halves` that the block adds to the stream as they are. Some architectures scale them first.

    The stream shows at the block's `ends` and around its norms. Each half is replaced by noise as large as the
    stream, so that rounding cannot hide it.
    """
    entering, stream = model.states([ids], ends[:1])[ends[0]], list[Tensor]()
    draws = torch.randn(len(halves), *entering.shape, generator=torch.Generator().manual_seed(0)).to(entering)
    noise = dict(zip(halves, draws * entering.std(dim=-1, keepdim=True).clamp(min=1), strict=True))

    def keep(_module: nn.Module, args: Any, output: Any) -> None:
        for states in (*args[:1], output):
            if isinstance(states, Tensor) and states.numel() == entering.numel():
                stream.append(states.to(entering, copy=True).reshape(entering.shape))

    with ExitStack() as hooks:
        for norm in (module for module in block.modules() if "norm" in type(module).__name__.lower()):
            hooks.enter_context(norm.register_forward_hook(keep))
        changes = {half: lambda states, half=half: noise[half].to(states) for half in halves}
        stream += model.states([ids], ends, changes=changes).values()
    tolerance = 1e-3 if model.network.dtype == torch.float32 else 0.05

    def is_added(*parts: str) -> bool:
        total = sum(noise[part] for part in parts)
        return any(close(before + total, after, tolerance) for before, after in product(stream, repeat=2))

    return halves if is_added(*halves) else [half for half in halves if is_added(half)]  # a parallel block adds both
