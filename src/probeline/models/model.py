"""A loaded model, and the one way to read and edit its layers."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from probeline.errors import BatchTooLarge, ProbelineError
from probeline.models.alignment import Aligner
from probeline.models.anatomy import blocks_of, modules_called, output_matrix, positions_of
from probeline.models.layout import Decoded
from probeline.models.loading import (
    SEES_AHEAD,
    classes_of,
    decoder_depth_of,
    depth_of,
    explained,
    kind_of,
    load_config,
    load_network,
    load_tokenizer,
    loader_of,
    text_config,
)
from probeline.models.parts import heads_of, taps_of
from probeline.models.readout import Readout, measure_readout
from probeline.models.shortcuts import SHORT, Focus, Route, Shortcuts
from probeline.models.visiting import ENCODING, Changes, Done, Take, Visit
from probeline.seeds import generator
from probeline.sites import HEAD, Site

CANNOT_RUN = ("it cannot run on a text alone", "Use a language model that needs no other input.")


class LanguageModel:
    """A loaded model whose layers can be read and edited.

    Layer k is the output of block k. Layer 0 is the first block's input, and `head` is the output matrix's input.

    Of an encoder-decoder, `network` and `blocks` are the encoder's. A sequence classifier has `classes`, and its
    last linear layer as output matrix. With `random_seed`, the architecture gets fresh random weights.
    """

    def __init__(
        self,
        folder: Path,
        dtype: str = "float32",
        device: torch.device | str = "cpu",
        random_seed: int | None = None,
        remote_code: bool = False,
        weights_mb: float | None = None,
    ) -> None:
        config, tokenizer = load_config(folder, remote_code), load_tokenizer(folder, remote_code)
        loader, classes = self._task(config)
        self.folder, self.tokenizer, self.device = folder, tokenizer, torch.device(device)
        self.whole, self.network, self.missing_weights, self.is_spread = load_network(
            loader, folder, config, dtype, random_seed, remote_code, self.device, weights_mb
        )
        self.remote_code, self.weights_mb, self.shortcuts = remote_code, weights_mb, Shortcuts(self)
        self.taps, self.heads = cache(taps_of), partial(heads_of, text_config(config))
        self.decoder_start = getattr(config, "decoder_start_token_id", None) or 0
        with explained(*CANNOT_RUN):
            self.vocabulary = len(self.network.get_input_embeddings().weight)
            self.aligner = Aligner(tokenizer, self.vocabulary)
            self.width = text_config(self.network.config).hidden_size
            self.window = positions_of(self.network, tokenizer) - len(self.aligner.prefix + self.aligner.suffix)
            called = modules_called(self.whole, partial(self.plain_pass, self.trial(SHORT)))
            self.blocks = blocks_of(self.network, called, depth_of(self.network.config))
            depth = decoder_depth_of(config)
            self.decoder_blocks = blocks_of(self.whole.get_decoder(), called, depth) if depth else []
            self.is_time_first = self._holds_time_first()
            self.kind = self._tested_kind(kind_of(config))

        output = None if self.missing_weights else output_matrix(self.whole, config, classes)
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
                Visit(self, [sequence], [last], lambda _, values: found.append(values[0].float()), {}, Route()).run()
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
        readout = measure_readout(self.output, lambda: self.plain_pass(self.trial(2)).logits)
        return readout._replace(weight=readout.weight.to(self.device), bias=readout.bias.to(self.device))

    def plain_pass(self, ids: list[int], **options: Any) -> Any:
        """The network's own output for one input."""
        inputs = self.inputs([ids])
        if self.whole is not self.network:
            inputs = Decoded(inputs, self.decoder_start, self.aligner.sentinel_id).inputs
        return self.whole(**inputs, **options)

    def runs_decoder(self, layers: Iterable[str]) -> bool:
        """Whether an encoder-decoder's decoder must run for these sites."""
        return bool(self.decoder_blocks) and any(layer != ENCODING and Site.parse(layer).in_decoder for layer in layers)

    def block_of(self, layer: str) -> int:
        """Return the last of `blocks` that must run for this site, counted from 1."""
        return len(self.blocks) if layer == ENCODING or (site := Site.parse(layer)).in_decoder else int(site.block)

    def blocks_below(self, layers: Iterable[str], changes: Collection[str]) -> int:
        """The number of first `blocks` of which nothing is edited, and nothing but the output is read."""
        sites = (Site.parse(layer) for layer in (*layers, *changes) if layer != ENCODING)
        within = [int(site.block) - 1 for site in sites if site.part and not site.in_decoder]
        return min([*within, *map(self.block_of, changes)], default=len(self.blocks))

    @torch.inference_mode()
    def read(
        self,
        sequences: Sequence[Sequence[int]],
        layers: Sequence[str],
        take: Take,
        changes: Changes | None = None,
        unedited: dict[int, Any] | None = None,
        focus: Focus | None = None,
        shared: int = 0,
    ) -> None:
        """Call `take(layer, states)` for each of `layers`, with states of (sequences, positions, width).

        `changes` replace the states of layers, before they are read. Passes over the same sequences
        that share one dict as `unedited` compute the blocks below their first change only once. The first
        `shared` tokens are the same in all sequences, and no change touches them.
        """
        changes, longest = changes or {}, max(map(len, sequences))
        route = Route(packed=min(map(len, sequences)) < longest and self.shortcuts.packs(longest))
        if shared and self.shortcuts.shares(longest):
            route = Route(packed=True, shared=shared)
        if unedited is not None and self.shortcuts.resumes(self.blocks_below(layers, changes)):
            route = route._replace(unedited=unedited)
        if focus and focus.block and 2 * len(focus.position) < len(sequences) * longest:
            route = route._replace(focus=focus, narrow=self.shortcuts.narrow(focus.block, longest))
        try:
            Visit(self, sequences, layers, take, changes, route).run()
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

        Visit(self, sequences, layers, keep, changes or {}, route or Route()).run()
        return found

    def _holds_time_first(self) -> bool:
        """Whether the model's blocks hold their states as (positions, sequences, width), as XLNet's do."""
        shapes: list[torch.Size] = []

        def stop(_module: Any, args: Any, kwargs: Any) -> None:
            shapes.append((args[0] if args else kwargs["hidden_states"]).shape)
            raise Done

        with self.blocks[0].register_forward_pre_hook(stop, with_kwargs=True), suppress(Done):
            self.network(**self.inputs([ids := self.trial(SHORT)]))
        if len(shapes[0]) != 3:
            raise ProbelineError("its blocks do not hand on one vector for each token. Use another model.")
        return shapes[0][:2] == (len(ids), 1)
