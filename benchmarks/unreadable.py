"""A small trained transformer that carries a property in coordinates which no later weight reads."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from probeline.corpus.sentence import Corpus
from probeline.models.model import LanguageModel
from probeline.seeds import uniform

WIDTH, SEALED, VOCABULARY, LENGTH = 64, 16, 800, 24
FAINT = 0.01  # of an embedding's norm, so that the norms, which do see these coordinates, hardly move


def in_few_words(corpora: dict[str, Corpus]) -> dict[str, list[list[str]]]:
    """Each split's sentences in lower case. Rare words share some stand-ins, none of which is the commonest word."""
    words = {split: [[word.lower() for word in one.words] for one, _ in corpus] for split, corpus in corpora.items()}
    frequent = dict(Counter(word for sentence in words["train"] for word in sentence).most_common(VOCABULARY))
    return {
        split: [
            [word if word in frequent else f"rare{int(40 * uniform(0, word))}" for word in one] for one in sentences
        ]
        for split, sentences in words.items()
    }


def train(sentences: Sequence[list[str]], folder: Path, seed: int, steps: int = 400) -> LanguageModel:
    """A three-block Llama whose last coordinates no block writes, and no weight reads."""
    vocabulary = {
        word: place for place, word in enumerate(["<unk>", *sorted({word for words in sentences for word in words})])
    }
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(folder)
    torch.manual_seed(seed)
    size = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_hidden_layers": 3, "num_attention_heads": 4}
    network = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(vocabulary), **size))
    text = torch.tensor([vocabulary.get(word, 0) for words in sentences for word in words])
    optimiser = torch.optim.AdamW(network.parameters(), 3e-3)
    for _ in range(steps):
        batch = text[torch.randint(len(text) - LENGTH, (16, 1)) + torch.arange(LENGTH)]
        network(batch, labels=batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        _seal(network)
    network.save_pretrained(folder)
    return LanguageModel(folder)


@torch.no_grad()
def _seal(network: torch.nn.Module) -> None:
    for name, weight in network.named_parameters():
        if name.endswith(("o_proj.weight", "down_proj.weight")):
            weight[-SEALED:] = 0
        elif weight.ndim == 2:
            weight[:, -SEALED:] = 0


@torch.no_grad()
def plant(model: LanguageModel, labels: dict[str, str], seed: int) -> None:
    """Write each word's class into the sealed coordinates of its embedding, as a faint code of constant length."""
    embeddings, classes = model.network.get_input_embeddings().weight, sorted({*labels.values()})
    codes = np.random.default_rng(seed).standard_normal((len(classes), SEALED))
    codes *= FAINT * float(embeddings.norm(dim=1).median()) / np.linalg.norm(codes, axis=1, keepdims=True)
    for word, label in labels.items():
        embeddings[model.tokenizer.convert_tokens_to_ids(word), -SEALED:] = torch.tensor(codes[classes.index(label)])
