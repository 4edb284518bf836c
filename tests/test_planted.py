"""Verdicts on a model that is built so that the truth is known.

A sentence is a noun and a verb. The noun's embedding holds `used`, `unused` and `correlated`, each along a direction of
its own; `absent` is drawn anew for each sentence. The verb follows `used`, the only direction that the output reads.
"""

import numpy as np
import pytest
import torch
import transformers
from builders import annotation, value
from tokenizers import Tokenizer, models, pre_tokenizers

from probeline.config.experiments import AmnesicExperiment
from probeline.config.methods import build
from probeline.corpus.sentence import Sentence
from probeline.experiments.behaviours import WordPrediction
from probeline.experiments.erasure import fit_erasers
from probeline.experiments.intervention import Intervention
from probeline.experiments.labels import Concept
from probeline.experiments.placement import Placement
from probeline.experiments.rows import Rows
from probeline.experiments.scrubbing import edited_rows
from probeline.experiments.tabulation import tabulate
from probeline.models.extraction import Extraction
from probeline.models.model import LanguageModel
from probeline.models.selection import RowSettings
from probeline.store.dump import Dump, write_dump

NOUNS, WIDTH = 3600, 48
PROPERTIES = ["used", "unused", "absent", "correlated"]
ERASERS = ["leace", "inlp", {"method": "inlp", "name": "sgd", "classifier": "sgd"}, "mean_projection"]
ERASERS += [{"method": "rlace", "steps": 200}, "scrubbing"]


class World:
    def __init__(self, folder, mean=0):
        draws = np.random.default_rng(0)
        signs = {name: draws.choice([-1, 1], NOUNS) for name in PROPERTIES}
        signs["correlated"] = signs["used"] * draws.choice([-1, 1], NOUNS, p=[0.12, 0.88])
        self.model = LanguageModel(self._save(folder / "model", signs, draws, mean))
        verbs = np.where(signs["used"] * draws.choice([-1, 1], NOUNS, p=[0.03, 0.97]) > 0, "is", "are")
        corpus = [
            (Sentence.from_words([f"n{n}", verbs[n]]), {name: [str(own[n]), None] for name, own in signs.items()})
            for n in range(NOUNS)
        ]
        splits = {"train": corpus[:3000], "dev": corpus[3000:]}
        self.sentences = {split: [sentence for sentence, _ in own] for split, own in splits.items()}
        self.labels = {split: annotation(own) | {"sha256": None, "split": split} for split, own in splits.items()}
        self.dumps = {split: self._dump(folder / split, own) for split, own in self.sentences.items()}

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

    def _dump(self, folder, sentences):
        extraction = Extraction(self.model, sentences, RowSettings())
        info = {"text": "t", "lowercases": False, "counts": extraction.counts}
        write_dump(folder, extraction.index, extraction.shards(self.model.layers), "float32", info)
        return Dump(folder)

    def _records(self, experiment, property):
        settings, concept = experiment.model_dump(mode="json"), Concept(property, given=experiment.given)
        rows = {split: Rows.join(dump, self.labels[split], concept) for split, dump in self.dumps.items()}
        rows["scored"] = rows["dev"]
        placements = {split: Placement(self.model, own) for split, own in self.labels.items()}
        placements["scored"], sentences = placements["dev"], self.sentences | {"scored": self.sentences["dev"]}
        task = WordPrediction(self.model, self.sentences["dev"], self.labels["dev"], RowSettings(), concept, settings)
        records = {"probes": {}, "erasers": {}, "behaviours": {}}
        for method in experiment.erasers:
            described = {"implementation": method.implementation, "settings": method.settings}
            layers, options = [str(layer) for layer in experiment.layers], {}
            if method.method == "scrubbing":
                options["upstream"] = edited_rows(rows, sentences, dict.fromkeys(rows, RowSettings()), placements)
                layers = ["0", "1"]
            eraser = fit_erasers(lambda one=described: build(one), rows, layers, 0.3, 0, "cpu", **options)
            probed = [str(layer) for layer in experiment.probed_layers or []]
            training = rows["train"] if "restored" in experiment.controls else None
            behaviour = Intervention(task, eraser, {"": placements["dev"]}, probed).measure(
                settings, 0, "cpu", training
            )
            records["erasers"][method.label], records["behaviours"][method.label] = eraser, behaviour
        return records

    def study(self, properties, **keys):
        """The table's rows, and the verdicts."""
        experiment = AmnesicExperiment(kind="amnesic", models="m", datasets="d", properties=properties, **keys)
        cell = {"model": "m", "dataset": "d", "split": "dev", "view": "unmasked"}
        settings = {
            "experiment": experiment.model_dump(mode="json"),
            "seed": 0,
            "datasets": {"d": {"config": {}}},
            "models": {"m": {}},
        }
        settings |= {"cells": [cell | {"property": one} for one in properties], "scored": {"d": ("d", "dev")}}
        settings["erases"] = {method.label: method.erases for method in experiment.erasers}
        results = [self._records(experiment, property) for property in properties]
        table, files, _ = tabulate(
            {"settings": settings, "inputs": {}, "versions": {}}, results, {"m": {"depth": 2}}, [("d", self.labels)]
        )
        return table.rows.fillna({"step": "", "probed_layer": ""}), files["verdicts.tsv"].set_index(
            ["property", "method"]
        )


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="module")
def verdicts(world):
    return world.study(PROPERTIES, layers=[1], erasers=ERASERS)[1]


@pytest.mark.parametrize("eraser", ["leace", "inlp", "sgd", "mean_projection", "rlace", "scrubbing"])
def test_each_eraser_gives_the_three_verdicts_and_flags_the_correlated_property(verdicts, eraser):
    found = [verdicts.verdict[property, eraser] for property in ("used", "unused", "absent")]
    assert found == ["used", "encoded, no evidence of use", "not encoded"]
    assert "correlated property: used (V = 0.7" in verdicts.warning["correlated", eraser]
    assert verdicts.warning["unused", eraser] == ""


def test_within_strata_the_correlated_property_is_cleared_and_the_used_one_is_not(world):
    keys = {"layers": [1], "erasers": ["leace", "mean_projection"]}
    assert set(world.study(["correlated"], given="used", **keys)[1].verdict) == {"encoded, no evidence of use"}
    still = world.study(["used"], given="correlated", **keys)[1]
    assert set(still.verdict) == {"used"} and set(still.warning) == {""}


def test_damage_from_losing_the_mean_vector_is_not_called_use(tmp_path):
    sgd = {"method": "inlp", "classifier": "sgd"}
    erasers = [sgd, sgd | {"name": "kept", "keep_mean": True}]
    verdicts = World(tmp_path, mean=3).study(["unused"], layers=[1], erasers=erasers)[1].loc["unused"]
    assert verdicts.verdict["inlp"] == "inconclusive" and "mean vector" in verdicts.reason["inlp"]
    assert verdicts.verdict["kept"] == verdicts.verdict[""] == "encoded, no evidence of use"


def test_the_gold_label_restores_the_behaviour_and_a_shuffled_one_does_not(world):
    restored = {"rows": 1000, "epochs": 2, "learning_rate": 1e-3}
    rows, _ = world.study(["used"], erasers="leace", controls=["restored"], restored=restored)
    conditions = ("vanilla", "amnesic", "restored", "restored_shuffled")
    vanilla, erased, real, twin = (value(rows, metric="lm_accuracy", condition=one) for one in conditions)
    assert min(vanilla, real) > 93 and max(erased, twin) < 60
    loss, perplexity = (value(rows, metric=one, condition="amnesic") for one in ("lm_loss", "perplexity"))
    assert perplexity == pytest.approx(np.exp(loss))


def test_later_layers_of_the_edited_pass_do_not_recover_what_blocks_only_pass_on(world):
    rows, _ = world.study(["unused"], erasers="leace", layers=[1], probed_layers=[0, 2])
    probed = rows[rows.metric == "probe_accuracy"].set_index(["condition", "probed_layer"]).value
    assert set(probed.index) == {("vanilla", "0"), ("vanilla", "2"), ("amnesic", "2")}
    assert probed["vanilla", "2"] > 98 and probed["amnesic", "2"] < 58


@pytest.mark.parametrize("method", ["alterrep", "gradient"])
def test_steering_makes_the_model_answer_for_the_chosen_class(world, method):
    rows, verdicts = world.study(["used"], layers=[1], erasers={"method": method, "toward": 1}, group_by="used")
    assert verdicts.empty
    # The verbs carry no label, so there are no groups; nearly all answers are now "is", which is right for half.
    assert 45 < value(rows, metric="lm_accuracy", condition="amnesic") < 58
    assert value(rows, metric="excess_damage", condition="random") > 0.5
