"""A loaded model, and the one way to read and edit its layers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from probeline.errors import BatchTooLarge, ProbelineError
from probeline.models.alignment import Aligner
from probeline.models.anatomy import blocks_of, first_position, modules_called, output_matrix, positions_of
from probeline.models.layout import Packed, Padded
from probeline.models.loading import (
    SEES_AHEAD,
    classes_of,
    explained,
    kind_of,
    load_config,
    load_network,
    load_tokenizer,
    loader_of,
    text_config,
)
from probeline.models.readout import Readout, measure_readout
from probeline.models.shortcuts import SHORT, Focus, Route, Shortcuts, narrowed
from probeline.seeds import generator
from probeline.sites import HEAD

ENCODING = "encoding"
"""A layer to read: what the body hands to any head, which is the last block's output after any final norm."""
CANNOT_RUN = ("it cannot run on a text alone", "Use a language model that needs no other input.")

Take = Callable[[str, Tensor], None]
Changes = Mapping[str, Callable[[Tensor], Tensor]]


class _Done(Exception):
    """Ends a forward pass at the last layer that is read, so that no logits are computed."""


class LanguageModel:
    """A loaded model whose layers can be read and edited.

    Layer k is the output of block k. Layer 0 is the first block's input, and `head` is the output matrix's input.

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
        loader, classes = self._task(config)
        self.network, self.missing_weights = load_network(loader, folder, config, dtype, random_seed, remote_code)
        self.network.to(device).eval().requires_grad_(False)
        self.network.config.use_cache = False
        self.folder, self.tokenizer, self.device = folder, tokenizer, torch.device(device)
        self.remote_code, self.shortcuts = remote_code, Shortcuts(self)
        with explained(*CANNOT_RUN):
            self.vocabulary = len(self.network.get_input_embeddings().weight)
            self.aligner = Aligner(tokenizer, self.vocabulary)
            self.width = text_config(self.network.config).hidden_size
            self.window = positions_of(self.network, tokenizer) - len(self.aligner.prefix + self.aligner.suffix)
            inputs = self.inputs([self.trial(SHORT)])
            called = modules_called(self.network, lambda: self.network(**inputs))
            self.blocks = blocks_of(self.network, called)
            self._time_first = self._holds_time_first()
            self.kind = self._tested_kind(kind_of(config))

        output = None if self.missing_weights else output_matrix(self.network, config, classes)
        self.head_obstacle = ""
        """The reason why the model's head cannot be used, if it has such a head."""
        if output is not None and self.kind == "encoder":
            self.head_obstacle = SEES_AHEAD
        elif output is not None and output not in called:
            self.head_obstacle = "its logits are not made by one output matrix"
        self.output = None if self.head_obstacle else output
        self.classes = None if self.output is None else classes

    def _task(self, config: Any) -> tuple[Any, list[str] | None]:
        """Return the class that loads the model, and its classes if it is a classifier."""
        return loader_of(config), classes_of(config)

    def _tested_kind(self, named: str) -> str:
        """A model of a causal class is causal only if no token's state depends on a later token."""
        if named != "causal":
            return named
        ids, other, last = self.trial(SHORT), self.trial(SHORT, seed=1), str(len(self.blocks))

        def states(sequence: list[int]) -> Tensor:
            found: list[Tensor] = []
            with torch.no_grad():  # a model may cache what it makes, and training cannot use inference tensors
                self._run([sequence], [last], lambda _, values: found.append(values[0].float()), {}, Route())
            return found[0]

        plain, tolerance = states(ids), 1e-4 if self.network.dtype == torch.float32 else 0.05
        for cut in (len(self.aligner.prefix) + 1, len(ids) - len(self.aligner.suffix) - 1):
            change = (states(ids[:cut] + other[cut:]) - plain)[:cut].norm(dim=-1)
            if (change > tolerance * plain[:cut].norm(dim=-1)).any():
                return "encoder"
        return "causal"

    @property
    def layers(self) -> list[str]:
        return [*map(str, range(len(self.blocks) + 1)), *([HEAD] if self.output is not None else [])]

    def trial(self, length: int, seed: int = 0) -> list[int]:
        """Make an input of `length` seeded pieces, or of as many as the window holds."""
        pieces = generator(seed, "trial").choice(self.aligner.ordinary_ids, min(length, self.window))
        return self.aligner.prefix + pieces.tolist() + self.aligner.suffix

    def inputs(self, sequences: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        """Make the network's inputs. They are padded on the right, where padding moves no position."""
        if (token := max(map(max, sequences))) >= self.vocabulary:
            raise ProbelineError(
                f"it has no embedding for its tokenizer's token '{self.tokenizer.convert_ids_to_tokens(token)}'. "
                "Use its own tokenizer."
            )
        longest = max(map(len, sequences))
        ids = [[*sequence, *[self.aligner.pad_id] * (longest - len(sequence))] for sequence in sequences]
        mask = torch.arange(longest) < torch.tensor([len(sequence) for sequence in sequences])[:, None]
        return {"input_ids": torch.tensor(ids).to(self.device), "attention_mask": mask.long().to(self.device)}

    @cached_property
    @torch.inference_mode()
    def readout(self) -> Readout:
        assert self.output is not None  # the checks have refused models without a head
        inputs = self.inputs([self.trial(2)])
        return measure_readout(self.output, lambda: self.network(**inputs).logits)

    def block_of(self, layer: str) -> int:
        """Return the last block that must run for this layer, counted from 1."""
        return int(layer) if layer.isdecimal() else len(self.blocks)

    @torch.inference_mode()
    def read(
        self,
        sequences: Sequence[Sequence[int]],
        layers: Sequence[str],
        take: Take,
        changes: Changes | None = None,
        unedited: dict[int, Any] | None = None,
        focus: Focus | None = None,
    ) -> None:
        """Call `take(layer, states)` for each of `layers`, with states of (sequences, positions, width).

        `changes` replace the states of layers, before they are read. Passes over the same sequences
        that share one dict as `unedited` compute the blocks below their first change only once.
        """
        changes, longest = changes or {}, max(map(len, sequences))
        route = Route(packed=min(map(len, sequences)) < longest and self.shortcuts.packs(longest))
        if unedited is not None and self.shortcuts.resumes(self._first_changed(changes)):
            route = route._replace(unedited=unedited)
        if focus and focus.block and 2 * len(focus.position) < len(sequences) * longest:
            route = route._replace(focus=focus, narrow=self.shortcuts.narrow(focus.block, longest))
        try:
            self._run(sequences, layers, take, changes, route)
        except torch.OutOfMemoryError as error:
            raise BatchTooLarge(len(sequences) * longest) if len(sequences) > 1 else error from None

    @torch.inference_mode()
    def states(
        self,
        sequences: Sequence[Sequence[int]],
        layers: Sequence[str],
        route: Route | None = None,
        changes: Changes | None = None,
    ) -> dict[str, Tensor]:
        """Return the states of `layers` in float32, for trials. Only the shortcuts in `route` are taken."""
        found: dict[str, Tensor] = {}

        def keep(layer: str, states: Tensor) -> None:
            found[layer] = states.to(torch.float32, copy=True)

        self._run(sequences, layers, keep, changes or {}, route or Route())
        return found

    def _first_changed(self, changes: Changes) -> int:
        return min(map(self.block_of, changes), default=len(self.blocks))

    def _run(
        self, sequences: Sequence[Sequence[int]], layers: Sequence[str], take: Take, changes: Changes, route: Route
    ) -> None:
        waiting, inputs, numbers, first_changed = (
            set(layers),
            self.inputs(sequences),
            count(),
            self._first_changed(changes),
        )
        batch = Packed(sequences, first_position(self.network)) if route.packed else Padded(inputs, self._time_first)

        def visit(layer: str, states: Tensor) -> Tensor:
            if layer not in waiting and layer not in changes:
                return states
            pooled, of_block = layer == HEAD and self.classes, layer.isdecimal()
            spread = batch.spread(states, of_block) if states.ndim > 2 else states
            if layer in changes:
                spread = changes[layer](spread)
                edited = batch.unspread(spread, states, of_block) if states.ndim > 2 else spread
                # Edit in place, since some models hand their embeddings to a later part too, past the first block.
                states = states.copy_(edited) if layer == "0" else edited
            if layer in waiting:
                take(layer, _read_by_classifier(spread, inputs) if pooled else spread)
                waiting.discard(layer)
            if not waiting:
                raise _Done
            return states

        def entering(layer: str, args: Any, kwargs: Any) -> tuple[Any, Any]:
            if args:
                return (visit(layer, args[0]), *args[1:]), kwargs
            return args, kwargs | {"hidden_states": visit(layer, kwargs["hidden_states"])}

        def run_block(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            number = next(numbers)
            args, kwargs = entering(str(number), args, kwargs)
            if route.narrow and route.focus and number + 1 == route.focus.block:
                places = batch.places(route.focus.sequence, route.focus.position).unique()
                hooks.enter_context(narrowed(route.narrow, batch.inputs["input_ids"].shape, places, route.blank))
            if route.unedited is None or number >= first_changed:
                output = forward(*args, **kwargs)
            elif (output := route.unedited.get(number)) is None:
                output = route.unedited[number] = forward(*args, **kwargs)
            if number + 1 < len(self.blocks):
                return output
            if isinstance(output, tuple | list):
                return type(output)([visit(str(number + 1), output[0]), *output[1:]])
            return visit(str(number + 1), output)

        with ExitStack() as hooks, suppress(_Done):
            for block in set(self.blocks):
                block.forward = partial(run_block, block.forward)
                hooks.callback(delattr, block, "forward")
            if HEAD in waiting and self.output is not None:
                hook = self.output.register_forward_pre_hook(lambda _, *given: entering(HEAD, *given), with_kwargs=True)
                hooks.enter_context(hook)
            if ENCODING in waiting:
                visit(ENCODING, batch.run(self.network.base_model)[0])
            else:
                batch.run(self.network)
        if waiting:
            raise ProbelineError(f"its forward pass never reaches layer {min(waiting)}. Use another model.")

    def _holds_time_first(self) -> bool:
        """Whether the model's blocks hold their states as (positions, sequences, width), as XLNet's do."""
        shapes: list[torch.Size] = []

        def stop(_module: Any, args: Any, kwargs: Any) -> None:
            shapes.append((args[0] if args else kwargs["hidden_states"]).shape)
            raise _Done

        with self.blocks[0].register_forward_pre_hook(stop, with_kwargs=True), suppress(_Done):
            self.network(**self.inputs([ids := self.trial(SHORT)]))
        if len(shapes[0]) != 3:
            raise ProbelineError("its blocks do not hand on one vector for each token. Use another model.")
        return shapes[0][:2] == (len(ids), 1)


def _read_by_classifier(states: Tensor, inputs: dict[str, Tensor]) -> Tensor:
    """The one vector that is classified, repeated at every position."""
    mask = inputs["attention_mask"]
    if states.ndim == 3:  # a causal classifier scores every position, and keeps the last
        states = states[torch.arange(len(mask), device=mask.device), mask.sum(1) - 1]
    return states[:, None].expand(-1, mask.shape[1], -1)
