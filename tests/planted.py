"""A model that is built so that the truth is known.

A sentence is a filler, a noun and a verb. The noun's embedding holds `used`, `unused` and `correlated`, each along a
direction of its own; `absent` is drawn anew for each sentence. The verb follows `used`, the only direction that the
output reads.
"""

import numpy as np
import torch
import transformers
from subject import Subject, experiment_with
from tokenizers import Tokenizer, models, pre_tokenizers

from probeline.corpus.sentence import Sentence
from probeline.models.model import LanguageModel

NOUNS, SENTENCES, WIDTH = 900, 3600, 48
PROPERTIES = ["used", "unused", "absent", "correlated"]
UNUSED = "encoded, no evidence of use"


class World(Subject):
    def __init__(self, folder, mean=0, recurring=True):
        draws = np.random.default_rng(0)
        signs = {name: draws.choice([-1, 1], NOUNS) for name in PROPERTIES}
        signs["correlated"] = signs["used"] * draws.choice([-1, 1], NOUNS, p=[0.15, 0.85])
        corpus = []
        for number in range(SENTENCES if recurring else NOUNS):
            noun = number % NOUNS
            verb = "is" if signs["used"][noun] * draws.choice([-1, 1], p=[0.03, 0.97]) > 0 else "are"
            labels = {name: own[noun] for name, own in signs.items()} | {"absent": draws.choice([-1, 1])}
            sentence = Sentence.from_words([f"n{number // NOUNS}", f"n{noun}", verb])
            corpus.append((sentence, {name: [None, str(label), None] for name, label in labels.items()}))
        model, scored = LanguageModel(self._save(folder / "model", signs, draws, mean)), len(corpus) // 6
        super().__init__("d", model, {"train": corpus[scored:], "dev": corpus[:scored]}, folder)

    @staticmethod
    def _save(folder, signs, draws, mean):
        vocabulary = {word: place for place, word in enumerate([*(f"n{n}" for n in range(NOUNS)), "is", "are", "a"])}
        backend = Tokenizer(models.WordLevel(vocabulary, unk_token="a"))
        backend.pre_tokenizer = pre_tokenizers.Whitespace()
        transformers.PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(folder)
        size = {"hidden_size": WIDTH, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
        network = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(vocabulary), **size))
        directions = np.linalg.qr(draws.standard_normal((WIDTH, 3))).Q.T
        embeddings, output = 0.3 * draws.standard_normal((len(vocabulary), WIDTH)), np.zeros((len(vocabulary), WIDTH))
        embeddings[:NOUNS] += np.stack([signs[name] for name in ("used", "unused", "correlated")], 1) @ directions
        output[NOUNS : NOUNS + 2] = 4 * directions[0], -4 * directions[0]
        if mean:  # a constant coordinate, without which the nouns would be predicted
            embeddings[:, 0], output[:NOUNS, 0], output[-1, 0] = mean, -4, -4
            output[NOUNS : NOUNS + 2] /= 4
        with torch.no_grad():
            for block in network.model.layers:  # each block passes its input on
                block.self_attn.o_proj.weight.zero_()
                block.mlp.down_proj.weight.zero_()
            network.model.embed_tokens.weight.copy_(torch.tensor(embeddings))
            network.lm_head.weight.copy_(torch.tensor(output))
        network.save_pretrained(folder)
        return folder

    def study(self, properties, **keys):
        """The table's rows, and the verdicts."""
        table, files, *_ = self.table(
            experiment_with(properties=properties, **{"placebos": 19} if properties else {}, **keys)
        )
        self.notes, verdicts = table.provenance["notes"], files["verdicts.tsv"].set_index(["property", "method"])
        return table.rows.fillna({"step": "", "probed_layer": "", "position": ""}), verdicts
