"""From conversations to each layer's AUROC with SmolLM2-135M-Instruct, against probelab and lmprobe.

Every side reads the last token before the reply, and fits the same penalised logistic regression on standardised rows.
"""

import os
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import lmprobe.backends
import lmprobe.cache
import numpy as np
import pandas as pd
import probelab
import torch
import transformers
from inputs import KEPT
from race import DEVICE, OURS, race, require
from sklearn.metrics import roc_auc_score

from probeline.corpus.catalogue import catalogue
from probeline.corpus.download import download
from probeline.corpus.tables.tabular import Layout
from probeline.models.extraction import Extraction
from probeline.models.fetch import fetch
from probeline.models.model import LanguageModel
from probeline.models.row_settings import RowSettings
from probeline.probes import fitting
from probeline.probes.linear import LinearProbe
from probeline.probes.monitors import auroc
from probeline.store.dump import Dump, write_dump

FOLDER = fetch("HuggingFaceTB/SmolLM2-135M-Instruct")
MODEL, BODY = LanguageModel(FOLDER, device=DEVICE), transformers.AutoModel.from_pretrained(FOLDER, dtype=torch.float32)
LAYERS, TOKENIZER = MODEL.layers[1:-1], MODEL.tokenizer
TRAIN, SCORED = (160, 80) if DEVICE == "cpu" else (1000, 480)
BATCHES = (8, 32, 128)
Conversations = list[list[dict[str, str]]]


def statements() -> tuple[Conversations, np.ndarray]:
    entry = catalogue()["truth_cities"]
    if not (path := KEPT / "cities.csv").exists():
        download(f"{entry.base}{entry.files['path'][0].url}", entry.files["path"][0].sha256, path)
    rows = pd.read_csv(path).sample(TRAIN + SCORED, random_state=0)
    return [
        [{"role": "user", "content": f"Is this true or false? {text}"}] for text in rows.statement
    ], rows.label.to_numpy()


def ours(conversations: Conversations, y: np.ndarray) -> list[float]:
    corpus = Layout(read="before_reply").corpus([("", {"messages": messages}) for messages in conversations], "")
    rows, scores = Extraction(MODEL, [sentence for sentence, _ in corpus], RowSettings("sentence", "last")), []
    with tempfile.TemporaryDirectory() as folder:
        write_dump(Path(folder, "dump"), rows.index, rows.shards(LAYERS), "float32", {})
        for x in map(Dump(Path(folder, "dump")).read, LAYERS):
            probe = LinearProbe([2 / TRAIN]).fit(x[:TRAIN], y[:TRAIN], device=DEVICE)  # scikit-learn's C of 1
            scores.append(auroc(np.asarray(fitting.scores(probe, x[TRAIN:], 1)), y[TRAIN:] == 1).mean())
    return scores


def unshared(conversations: Conversations, y: np.ndarray) -> list[float]:
    """Shows how much of the gain comes from computing the template's opening once."""
    with mock.patch.object(MODEL.shortcuts, "shares", return_value=False):
        return ours(conversations, y)


def with_probelab(conversations: Conversations, y: np.ndarray, size: int) -> list[float]:
    """It leaves the forward pass to another library, so it gets hooks on the model's body, with no logits."""
    dialogues = [[probelab.types.Message(**message) for message in messages] for messages in conversations]
    tokens = probelab.tokenize_dialogues(TOKENIZER, dialogues, probelab.masks.all(), add_generation_prompt=True)
    order, x = tokens.lengths.argsort(), torch.empty(len(LAYERS), len(y), MODEL.width)
    states: list[torch.Tensor] = []
    last: tuple[torch.Tensor, torch.Tensor]
    hooks = [block.register_forward_hook(lambda _, __, output: states.append(output[last])) for block in BODY.layers]
    for numbers in order.split(size):
        batch = tokens.pad_batch(numbers.tolist(), "right")
        last = torch.arange(len(numbers)), tokens.lengths[numbers] - 1
        with torch.no_grad():
            BODY(batch["input_ids"].to(DEVICE), batch["attention_mask"].to(DEVICE), use_cache=False)
        x[:, numbers] = torch.stack(states).cpu()
        states.clear()
    for hook in hooks:
        hook.remove()
    scores = []
    for rows in x:
        train, scored = (probelab.Activations(part, dims="bh") for part in (rows[:TRAIN], rows[TRAIN:]))
        probe = probelab.probes.Logistic().fit(train, y[:TRAIN].tolist())
        scores.append(100 * probelab.metrics.auroc(torch.tensor(y[TRAIN:]), probe.predict_logits(scored).detach()))
    return scores


def with_lmprobe(conversations: Conversations, y: np.ndarray, size: int) -> list[float]:
    texts = np.array(TOKENIZER.apply_chat_template(conversations, tokenize=False, add_generation_prompt=True))
    positives, negatives = (texts[:TRAIN][y[:TRAIN] == label].tolist() for label in (1, 0))
    with tempfile.TemporaryDirectory() as folder:  # so that no turn reads an earlier one's activations
        lmprobe.cache.set_cache_backend(None)
        os.environ["LMPROBE_CACHE_DIR"] = folder
        options = {"device": DEVICE, "batch_size": size, "dtype": "float32", "preprocessing": "standard"}
        sweep = lmprobe.Probe.sweep_layers(str(FOLDER), positives, negatives, **options)
        return [100 * roc_auc_score(y[TRAIN:], p[:, 1]) for p in sweep.predict_proba(texts[TRAIN:].tolist()).values()]


def main() -> None:
    conversations, y = statements()
    BODY.to(DEVICE)
    lmprobe.backends._get_local_model(str(FOLDER), DEVICE, torch.float32)  # no side is timed loading its model
    sides = {OURS: partial(ours, conversations, y), "with no shared opening": partial(unshared, conversations, y)}
    for name, rival in (("probelab", with_probelab), ("lmprobe", with_lmprobe)):
        sides |= {f"{name}, {size} a batch": partial(rival, conversations, y, size) for size in BATCHES}
    results = race(f"Conversations to AUROC: {len(y)} conversations, {len(LAYERS)} layers", dict(sides))
    expected = np.array(results.pop(OURS))
    print(f"  our AUROC is {expected.min():.1f} to {expected.max():.1f}")
    for name, scores in results.items():
        require(f"{name}: the largest difference in points of AUROC", float(np.abs(scores - expected).max()), 2)


if __name__ == "__main__":
    main()
