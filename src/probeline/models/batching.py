"""Cut long sentences into windows, and group sequences into batches."""

from collections.abc import Iterator, Sequence


def window_start(piece: int, length: int, window: int, causal: bool) -> int:
    """Return the start of the window from which `piece` is read, in a sentence of `length` pieces.

    Windows overlap by half, and a piece is read from the one that gives it the most context.
    """
    if length <= window:
        return 0
    starts = [*range(0, length - window, max(window // 2, 1)), length - window]
    holding = [start for start in starts if start <= piece < start + window]
    return holding[0] if causal else min(holding, key=lambda start: abs(start + (window - 1) / 2 - piece))


def batches(lengths: Sequence[int], budget: int, packed: bool = False) -> Iterator[list[int]]:
    """Indices of sequences, longest first, in batches of at most `budget` tokens (or one sequence).

    A batch also ends when its padding would cost more than starting another one. A `packed` batch computes no padding,
    and holds it only while a layer is read.
    """
    batch: list[int] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        tokens += lengths[index]
        padding = lengths[batch[0]] * (len(batch) + 1) - tokens if batch else 0
        if batch and (tokens + (0 if packed else padding) > budget or padding > (budget if packed else budget // 16)):
            yield batch
            batch, tokens = [], lengths[index]
        batch.append(index)
    if batch:
        yield batch
