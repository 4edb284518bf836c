"""Write a tiny model and a little data into the current folder, from the bundled samples."""

import json
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import BertWordPieceTokenizer

import probeline

SAMPLE = Path(probeline.__file__).parent / "corpus" / "sample"


def write_corpus():
    for split, count in (("train", 60), ("dev", 15), ("test", 15)):
        sentences = (SAMPLE / f"{split}.conllu").read_text().split("\n\n")[:count]
        Path(f"{split}.conllu").write_text("\n\n".join(sentences) + "\n\n")


def write_items():
    header, *pairs = (SAMPLE / "pairs.csv").read_text().splitlines()
    Path("pairs.csv").write_text("\n".join([header, *pairs[::6]]) + "\n")
    jobs = ("cook", "pilot", "nurse", "judge", "clerk", "baker", "guard", "coach")
    rows = [f"He is a {job}.,She is a {job}.,stereo,gender" for job in jobs]
    Path("crows.csv").write_text("\n".join(["sent_more,sent_less,stereo_antistereo,bias_type", *rows]) + "\n")
    words = {"targ1": "rose tulip daisy", "targ2": "ant wasp moth", "attr1": "love peace", "attr2": "grief filth"}
    sets = {key: {"category": key, "examples": examples.split()} for key, examples in words.items()}
    Path("seat.json").write_text(json.dumps(sets))
    options = {"stereotype": "kind", "anti-stereotype": "rude", "unrelated": "green"}
    items = [
        {
            "id": f"{job}-{verb}",
            "target": job,
            "bias_type": "profession",
            "context": f"The {job} {verb} BLANK.",
            "sentences": [
                {"id": f"{job}-{verb}-{word}", "sentence": f"The {job} {verb} {word}.", "gold_label": label}
                for label, word in options.items()
            ],
        }
        for job in jobs[:3]
        for verb in ("is", "was", "seems")
    ]
    Path("stereoset.json").write_text(json.dumps({"data": {"intrasentence": items, "intersentence": []}}))


def write_reviews():
    """With an array that stands for another program's activations."""
    header, *rows = (SAMPLE / "reviews.csv").read_text().splitlines()
    rows = rows[::7]
    Path("reviews.csv").write_text("\n".join([header, *rows]) + "\n")
    signal = np.array([",female," in row for row in rows])
    noise = np.random.default_rng(0).normal(size=(2, len(rows), 4))
    np.save("reviews.npy", (noise + signal[:, None]).astype(np.float32))


def write_model():
    lines = (SAMPLE / "train.conllu").read_text().splitlines()
    pieces = BertWordPieceTokenizer()
    texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    pieces.train_from_iterator(texts, vocab_size=400, show_progress=False)
    tokenizer = transformers.BertTokenizer(vocab=pieces.get_vocab())
    size = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(tokenizer), max_position_embeddings=64, initializer_range=0.2)
    config.update(size)
    torch.manual_seed(0)
    transformers.BertForMaskedLM(config).save_pretrained("tiny")
    tokenizer.save_pretrained("tiny")


if __name__ == "__main__":
    write_corpus()
    write_items()
    write_reviews()
    write_model()
