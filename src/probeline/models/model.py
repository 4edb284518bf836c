"""A loaded model, and the one way to read and edit its layers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from probeline.config.layers import HEAD
from probeline.errors import BatchTooLarge, ProbelineError
from probeline.models.alignment import Aligner
from probeline.models.loading import (
    classes_of,
    kind_of,
    load_config,
    load_network,
    load_tokenizer,
    loader_of,
    predicts_words,
)
from probeline.models.readout import Readout, measure_readout
from probeline.models.shortcuts import MIXING, Packed, Padded, narrowed

ENCODING = "encoding"
"""A layer to read: what the body hands to any head, which is the last block's output after any final norm."""


class _Done(Exception):
    """Ends a forward pass at the last layer that is read, so that no logits are computed."""


class Focus(NamedTuple):
    """The only places of a batch that are read, and the last block, from 1, that any pass over it needs."""

    sequence: Tensor
    position: Tensor
    block: int


class LanguageModel:
    """Layer 0 is the first block's input, layer k is block k's output, and `head` the output matrix's input.

    A sequence classifier has `classes`, and its last linear layer as output matrix. With `random_seed`, the
    architecture gets fresh random weights.
    """

    def __init__(
        self,
        folder: Path,
        dtype: str = "float32",
        device: torch.device | str = "cpu",
        random_seed: int | None = None,
        remote_code: bool = False,
    ) -> None:
        config, tokenizer = load_config(folder, remote_code), load_tokenizer(folder, remote_code)
        self.kind, self.remote_code = kind_of(config), remote_code
        loader, classes = self._task(config)
        self.network, has_head = load_network(loader, folder, config, dtype, random_seed, remote_code)
        self.network.to(device).eval().requires_grad_(False)
        self.network.config.use_cache = False
        self.folder, self.tokenizer, self.device = folder, tokenizer, torch.device(device)
        self.aligner = Aligner(tokenizer)
        if len(tokenizer) > self.network.get_input_embeddings().weight.shape[0]:
            raise ProbelineError("its tokenizer has more tokens than it has embeddings. Use its own tokenizer.")
        self.blocks, self.width = _blocks(self.network), self.network.config.get_text_config().hidden_size
        self.window = _positions(self.network, tokenizer) - len(self.aligner.prefix + self.aligner.suffix)
        self.output = _output_matrix(self.network, config, classes) if has_head else None
        self.classes = None if self.output is None else classes
        # A classifier pools over positions, chunks hide them from the linear maps, and own code may do anything.
        plain = not (classes or remote_code or getattr(config, "chunk_size_feed_forward", None))
        self._mixing = MIXING.get(config.model_type) if plain else None

    def _task(self, config: Any) -> tuple[Any, list[str] | None]:
        """The class that loads it, and a classifier's classes."""
        return loader_of(config), classes_of(config)

    @property
    def layers(self) -> list[str]:
        return [*map(str, range(len(self.blocks) + 1)), *([HEAD] if self.output is not None else [])]

    def inputs(self, sequences: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        """Padded on the right, where padding moves no position."""
        longest = max(map(len, sequences))
        ids = [[*sequence, *[self.aligner.pad_id] * (longest - len(sequence))] for sequence in sequences]
        mask = torch.arange(longest) < torch.tensor([len(sequence) for sequence in sequences])[:, None]
        return {"input_ids": torch.tensor(ids).to(self.device), "attention_mask": mask.long().to(self.device)}

    @cached_property
    @torch.inference_mode()
    def packs(self) -> bool:
        """Whether batches need no padding. Tried first, since it rests on how transformers hands on its arguments.

        A GPU would lose more to the many small calls of attention than it spends on padding.
        """
        if not self._mixing or self.device.type != "cpu":
            return False
        ids = [self.aligner.pad_id + step for step in range(1, 6)][: self.window]
        body, sequences, results = self.network.base_model, [ids, ids[:0:-1]], []
        with body.register_forward_hook(lambda _module, _args, output: results.append(output[0].float())):
            Padded(self.inputs(sequences[1:])).run(body)
            try:
                Packed(sequences, _first_position(self.network)).run(body)
            except Exception:
                return False
        alone, packed = results[0], results[1][:, len(ids) :]
        return bool((packed - alone).norm() <= (1e-4 if self.network.dtype == torch.float32 else 0.05) * alone.norm())

    @cached_property
    @torch.inference_mode()
    def readout(self) -> Readout:
        assert self.output is not None  # the checks have refused models without a head
        inputs = self.inputs([[*self.aligner.prefix, self.aligner.pad_id, *self.aligner.suffix]])
        return measure_readout(self.output, lambda: self.network(**inputs).logits)

    def block_of(self, layer: str) -> int:
        """The last one that must run for it, from 1."""
        return int(layer) if layer.isdecimal() else len(self.blocks)

    @torch.inference_mode()
    def read(
        self,
        sequences: Sequence[Sequence[int]],
        layers: Sequence[str],
        take: Callable[[str, Tensor], None],
        changes: Mapping[str, Callable[[Tensor], Tensor]] | None = None,
        unedited: dict[int, Any] | None = None,
        focus: Focus | None = None,
    ) -> None:
        """Call `take(layer, states)` for each of `layers`, with states of (sequences, positions, width).

        `changes` replace the states of layers, before they are read. Passes over the same sequences
        that share one dict as `unedited` compute the blocks below their first change only once.
        """
        waiting, edits, inputs = set(layers), changes or {}, self.inputs(sequences)
        uneven = len({*map(len, sequences)}) > 1
        batch = Packed(sequences, _first_position(self.network)) if uneven and self.packs else Padded(inputs)

        def visit(layer: str, states: Tensor) -> Tensor:
            own = batch.spread(states)
            if layer in edits:
                states = batch.unspread(own := edits[layer](own))
            if layer in waiting:
                take(layer, _read_by_classifier(own, inputs) if layer == HEAD and self.classes else own)
                waiting.discard(layer)
            if not waiting:
                raise _Done
            return states

        def before(layer: str, _module: nn.Module, args: Any, kwargs: Any) -> tuple[Any, Any]:
            if args:
                return (visit(layer, args[0]), *args[1:]), kwargs
            return args, kwargs | {"hidden_states": visit(layer, kwargs["hidden_states"])}

        def after(layer: str, _module: nn.Module, _args: Any, output: Any) -> Any:
            if isinstance(output, tuple | list):
                return type(output)([visit(layer, output[0]), *output[1:]])
            return visit(layer, output)

        def encoded(_module: nn.Module, _args: Any, output: Any) -> None:
            visit(ENCODING, output[0])

        with ExitStack() as hooks, suppress(_Done):
            for layer in {*layers, *edits}:
                if layer in ("0", HEAD):
                    module: Any = self.output if layer == HEAD else self.blocks[0]
                    hook = module.register_forward_pre_hook(partial(before, layer), with_kwargs=True)
                elif layer == ENCODING:
                    hook = self.network.base_model.register_forward_hook(encoded)
                else:
                    hook = self.blocks[int(layer) - 1].register_forward_hook(partial(after, layer))
                hooks.callback(hook.remove)
            if unedited is not None:
                for number in range(min((int(at) for at in edits if at != HEAD), default=len(self.blocks))):
                    block = self.blocks[number]
                    block.forward = partial(_remembered, unedited, number, block.forward)
                    hooks.callback(delattr, block, "forward")
            if self._mixing and focus and focus.block and 2 * len(focus.position) < inputs["input_ids"].numel():
                heads = [part for part in self.network.children() if part is not self.network.base_model]
                parts = [self.blocks[focus.block - 1], *(heads if self.output is not None else [])]
                places = batch.places(focus.sequence, focus.position).unique()
                hooks.enter_context(narrowed(parts, self._mixing, places))
            try:
                batch.run(self.network)
            except torch.OutOfMemoryError as error:
                raise BatchTooLarge(inputs["input_ids"].numel()) if len(sequences) > 1 else error from None
        if waiting:
            raise ProbelineError(f"its forward pass never reaches layer {min(waiting)}. Use another model.")


def _remembered(outputs: dict[int, Any], number: int, forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if number not in outputs:
        outputs[number] = forward(*args, **kwargs)
    return outputs[number]


def _read_by_classifier(states: Tensor, inputs: dict[str, Tensor]) -> Tensor:
    """The one vector that is classified, repeated at every position."""
    mask = inputs["attention_mask"]
    if states.ndim == 3:  # a causal classifier scores every position, and keeps the last
        states = states[torch.arange(len(mask), device=mask.device), mask.sum(1) - 1]
    return states[:, None].expand(-1, mask.shape[1], -1)


def _output_matrix(network: Any, config: Any, classes: list[str] | None) -> nn.Linear | None:
    if classes:
        body = set(network.base_model.modules())
        linear = [part for part in network.modules() if isinstance(part, nn.Linear) and part not in body]
        return next((part for part in reversed(linear) if part.out_features == len(classes)), None)
    output = network.get_output_embeddings() if predicts_words(config) else None
    return output if isinstance(output, nn.Linear) else None


def _blocks(network: Any) -> nn.ModuleList:
    depth = getattr(network.config.get_text_config(), "num_hidden_layers", None)
    stacks = [part for part in network.modules() if isinstance(part, nn.ModuleList) and len(part) == depth]
    # Some architectures keep attention and feed-forward parts in parallel lists; none of those is the blocks.
    inner = {id(part) for stack in stacks for block in stack for part in block.modules()}
    stacks = [stack for stack in stacks if id(stack) not in inner]
    if len(stacks) != 1:
        raise ProbelineError(
            f"its {depth} blocks are not one list of modules, so they cannot be read. Use another model."
        )
    return stacks[0]


def _first_position(network: Any) -> int:
    """RoBERTa and its kin count positions from after the padding id."""
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    return 0 if (padding := getattr(table, "padding_idx", None)) is None else padding + 1


def _positions(network: Any, tokenizer: Any) -> int:
    positions = (getattr(network.config.get_text_config(), "max_position_embeddings", 0) or 0) - _first_position(
        network
    )
    return positions if positions > 0 else min(tokenizer.model_max_length, 2**31)
