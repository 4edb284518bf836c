"""Find a network's blocks, output matrix and window, by watching one pass."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from torch import nn

from probeline.errors import ProbelineError
from probeline.models.loading import predicts_words

_LENGTHS = ("max_position_embeddings", "max_seq_len", "max_target_positions")


def modules_called(network: nn.Module, run: Callable[[], object]) -> list[nn.Module]:
    """The modules that `run` calls, in order, with an entry for each call."""
    called: list[nn.Module] = []
    with ExitStack() as hooks:
        for module in network.modules():
            hooks.enter_context(module.register_forward_pre_hook(lambda module, _args: called.append(module)))
        run()
    return called


def blocks_of(network: Any, called: list[nn.Module], depth: int) -> list[nn.Module]:
    """The blocks, from the only ModuleList with as many calls as the model has blocks. A shared block is repeated."""
    lists = [set(part) for part in network.modules() if isinstance(part, nn.ModuleList)]
    stacks = [stack for members in lists if len(stack := [part for part in called if part in members]) == depth]
    # Some architectures keep attention and feed-forward parts in parallel lists; none of those is the blocks.
    inner = {part for stack in stacks for block in stack for part in block.modules() if part is not block}
    stacks = [stack for stack in stacks if stack[0] not in inner]
    if len(stacks) != 1:
        raise ProbelineError(
            f"its {depth} blocks are not one list of modules, so they cannot be read. Use another model."
        )
    return stacks[0]


def output_matrix(network: Any, config: Any, classes: list[str] | None) -> nn.Linear | None:
    if classes:
        body = set(network.base_model.modules())
        linear = [part for part in network.modules() if isinstance(part, nn.Linear) and part not in body]
        return next((part for part in reversed(linear) if part.out_features == len(classes)), None)
    output = network.get_output_embeddings() if predicts_words(config) else None
    return output if isinstance(output, nn.Linear) else None


def first_position(network: Any) -> int:
    """RoBERTa and its kin count positions from after the padding id."""
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    return 0 if (padding := getattr(table, "padding_idx", None)) is None else padding + 1


def positions_of(network: Any, tokenizer: Any) -> int:
    """The length of the longest input."""
    stated = (getattr(network.config.get_text_config(), name, None) for name in _LENGTHS)
    positions = next(filter(None, stated), 0) - first_position(network)
    return positions if positions > 0 else min(tokenizer.model_max_length, 2**31)
