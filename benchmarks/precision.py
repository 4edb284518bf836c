"""What half precision does to activations, to a probe's answers and to word prediction."""

import numpy as np
from inputs import bert, labels, rows, treebank
from race import DEVICE, timed

from probeline.models.extraction import Extraction
from probeline.models.readout import score_edits
from probeline.models.row_settings import RowSettings
from probeline.probes.linear import LinearProbe

LAYERS, PIECES = ["6", "head"], 3000 if DEVICE == "cpu" else 10_000


def main() -> None:
    text, runs = [one for one, _ in treebank("dev")], {}
    for dtype in ("float32", "bfloat16", *(["float16"] if DEVICE != "cpu" else [])):
        extraction = Extraction(bert(dtype, DEVICE), text, RowSettings(max_tokens=PIECES))
        turn = timed(lambda own=extraction: next(own.shards(LAYERS)))  # type: ignore[misc]
        runs[f"dtype: {dtype} ({turn.seconds:.1f} s)"] = turn.result
    exact, targets = next(iter(runs.values())), extraction.index["target"]
    runs["dump_dtype: float16"] = {layer: x.astype(np.float16).astype(np.float32) for layer, x in exact.items()}
    probe = LinearProbe([1e-3]).fit(rows("train", "6"), labels("train", "upos"), device=DEVICE)
    output, gold, first = bert("float32", DEVICE).readout, labels("dev", "upos")[: len(targets)], None
    assert output is not None
    print(f"\nPrecision, on {len(targets):,} pieces. The upos probe at layer 6 was fitted in float32")
    for name, x in runs.items():
        tags, (words,) = probe.predict(x["6"]), score_edits(output, x["head"], targets, [])
        first = first or (tags, words.predicted)
        error = np.linalg.norm(x["head"] - exact["head"]) / np.linalg.norm(exact["head"])
        print(
            f"  {name:<28} error at head {error:.2%};"
            f" probe {np.mean(tags == gold):.2%}, {np.sum(tags != first[0])} answers changed;"
            f" words {np.mean(words.predicted == targets):.2%}, {np.sum(words.predicted != first[1])} changed,"
            f" loss {words.loss.mean():.4f}"
        )


if __name__ == "__main__":
    main()
