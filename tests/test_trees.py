"""Trees: decoding against brute force, planted trees recovered, and the model's links against plain transformers."""

from itertools import product

import networkx
import numpy as np
import pytest
import torch
import transformers
from builders import sentence, value
from scipy.stats import spearmanr
from test_measures import frame

from probeline.corpus.readers import conllu
from probeline.kinds.probe.steps.attention import add_heads
from probeline.kinds.probe.steps.perturbed_masking import add_impacts
from probeline.kinds.probe.treebank import Parse, TreeTable, parses_of, rank_correlations, right_edges
from probeline.kinds.shared.cell import Cell
from probeline.models.word_links import gives_attention, impacts, word_attention
from probeline.probes.structural import DepthProbe, DistanceProbe
from probeline.probes.trees import depths, distances, projective_tree, spanning_tree


def random_parses(count, seed=0, lengths=(5, 11)):
    random, parses = np.random.default_rng(seed), []
    for number in range(count):
        order = random.permutation(n := random.integers(*lengths))
        heads = np.full(n, -1)
        heads[order[1:]] = [order[random.integers(place)] for place in range(1, n)]
        parses.append(
            Parse(number, number, ["w"] * n, heads, ["a", "b"] * (n // 2) + ["a"] * (n % 2), np.ones(n, bool))
        )
    return parses


def graph_of(heads):
    return networkx.Graph([(word, head) for word, head in enumerate(heads) if head >= 0])


@pytest.mark.parametrize("parse", random_parses(5))
def test_distances_depths_and_spanning_trees_are_networkxs(parse):
    n = len(parse.heads)
    theirs = networkx.floyd_warshall_numpy(graph_of(parse.heads), range(n))
    assert (distances(parse.heads) == theirs).all() and (depths(parse.heads) == theirs[parse.root]).all()
    costs, kept = np.random.default_rng(n).normal(size=(n, n)), np.arange(n) != 2
    whole = networkx.from_numpy_array(costs + costs.T).subgraph(np.flatnonzero(kept))
    ours = graph_of(spanning_tree(costs, kept, parse.root))
    assert networkx.utils.edges_equal(ours.edges, networkx.minimum_spanning_tree(whole).edges)


@pytest.mark.parametrize("seed", range(10))
def test_eisners_tree_is_the_best_projective_one(seed):
    scores, root = np.random.default_rng(seed).normal(size=(5, 5)), seed % 5

    def allowed(heads):
        arcs = [sorted(arc) for arc in enumerate(heads)]  # the root's comes from before the first word
        crossing = any(a < c < b < d for (a, b), (c, d) in product(arcs, arcs))
        graph = networkx.DiGraph([(head, word) for word, head in enumerate(heads)])
        return not crossing and networkx.is_arborescence(graph)

    def total(heads):
        return sum(scores[word, head] for word, head in enumerate(heads) if head >= 0)

    every = sorted(product(*([-1] if word == root else range(5) for word in range(5))), key=total, reverse=True)
    assert tuple(projective_tree(scores, root)) == next(filter(allowed, every))


def embedded(parses, seed):
    """Each edge is a step along an axis of its own, hidden by a fixed rotation among louder noise."""
    random, mixing = np.random.default_rng(seed), np.linalg.qr(np.random.default_rng(9).normal(size=(24, 24)))[0]
    rows = []
    for parse in parses:
        n = len(parse.heads)
        x = np.c_[np.zeros((n, 12)), 2 * random.normal(size=(n, 12))]
        for word, axis in zip(np.argsort(depths(parse.heads))[1:], random.permutation(12), strict=False):
            x[word, :12] = x[parse.heads[word], :12] + np.eye(12)[axis]
        rows.append((40 * x @ mixing).astype(np.float32))
    return rows, [parse.heads for parse in parses]


@pytest.mark.slow
def test_a_planted_tree_is_recovered():
    parses = random_parses(40, 2)
    train, dev, (x, heads) = embedded(random_parses(200), 0), embedded(random_parses(30, 1), 1), embedded(parses, 2)

    def uuas(costs):
        trees = [spanning_tree(own, parse.kept, parse.root) for own, parse in zip(costs, parses, strict=True)]
        return right_edges(parses, trees).mean()

    assert uuas([np.square(rows[:, None] - rows).sum(-1) for rows in x]) < 50
    probe = DistanceProbe(16, 0.02).fit(*train, dev)
    assert uuas(probe.predict(x)) == 100 and probe.converged_
    mapped = x[0] @ probe.weights()["projection"]
    np.testing.assert_allclose(np.square(mapped[:, None] - mapped).sum(-1), distances(heads[0]), atol=0.3)


@pytest.mark.slow
def test_planted_depths_are_recovered():
    def planted(count, seed):
        """The squared norm of three of ten units is the depth."""
        heads, random = [parse.heads for parse in random_parses(count, seed)], np.random.default_rng(seed)
        rows = [random.normal(size=(len(own), 10)).astype(np.float32) for own in heads]
        for x, own in zip(rows, heads, strict=True):
            x[:, :3] *= (np.sqrt(depths(own)) / np.linalg.norm(x[:, :3], axis=1))[:, None]
        return rows, heads

    x, heads = planted(20, 2)
    predicted = DepthProbe(6, 0.02).fit(*planted(200, 0), planted(30, 1)).predict(x)
    np.testing.assert_allclose(np.concatenate(predicted), np.concatenate(list(map(depths, heads))), atol=0.1)


def test_spearman_is_averaged_over_words_then_within_lengths_from_five():
    parses, random = random_parses(30, lengths=(3, 9)), np.random.default_rng(0)
    gold = [distances(parse.heads) for parse in parses]
    said, by_length = [one + random.normal(size=one.shape) for one in gold], {}
    for one, other in zip(said, gold, strict=True):
        by_length.setdefault(len(one), []).extend(spearmanr(a, b).statistic for a, b in zip(one, other, strict=True))
    theirs = np.mean([np.mean(own) for length, own in by_length.items() if length >= 5])
    assert rank_correlations(parses, said, gold).mean() == pytest.approx(theirs)


def test_punctuation_and_broken_trees_do_not_count():
    def lines(*words):
        return "".join(f"{n}\tw\t_\t{tag}\t_\t_\t{head}\tdep\t_\t_\n" for n, (tag, head) in enumerate(words, 1))

    whole = lines(("X", 3), ("PUNCT", 3), ("X", 0), ("X", 2), ("PUNCT", 3))
    corpus = conllu.read("\n".join([lines(("X", 0), ("X", 0)), lines(("X", 0), ("X", "_")), whole]), "a")
    annotation = {"words": [one.words for one, _ in corpus], "labels": [own for _, own in corpus], "clusters": range(3)}
    (parse,) = parses_of(annotation | {"structure": [own.structure for _, own in corpus]})
    assert (parse.sentence, list(parse.lifted)) == (2, [2, -2, -1, 2, -2])
    assert list(right_edges([parse], [np.array([-1, -2, 0, 0, -2])])) == [100, 0]
    table = TreeTable(Cell({}, 0), [parse])
    table.add_chain()
    assert value(frame(table.cell), metric="uuas") == 100


@pytest.mark.parametrize("tags", [(",", ",", "dep"), ("Z", "Z:", "punct"), (",", "_", "dep"), ("PUNCT", "_", "dep")])
def test_punctuation_is_found_without_universal_tags(tags):
    coarse, fine, relation = tags
    text = f"1\ta\t_\tNN\tNN\t_\t0\troot\t_\t_\n2\t,\t_\t{coarse}\t{fine}\t_\t1\t{relation}\t_\t_\n"
    ((one, own),) = conllu.read(text, "a")
    (parse,) = parses_of({"words": [one.words], "labels": [own], "clusters": [0], "structure": [own.structure]})
    assert list(parse.kept) == [True, False]


def test_a_planted_head_is_found_on_dev_in_either_direction():
    def weights(parses, seed):
        for number, parse in reversed(list(enumerate(parses))):
            own = np.random.default_rng([seed, number]).uniform(size=(2, 3, *[len(parse.heads)] * 2))
            words = np.flatnonzero(parse.heads >= 0)
            own[0, 2, words, parse.heads[words]] = 9
            own[1, 1, parse.heads[words[words % 2 == 1]], words[words % 2 == 1]] = 9  # only the relation "b"
            own[0, 0] += 99 * np.eye(len(parse.heads))
            yield number, own

    dev, table = random_parses(30), TreeTable(Cell({}, 0), random_parses(30, 1))
    add_heads(table, weights(table.parses, 0), dev, weights(dev, 1), ["1", "2"], "probe")
    rows = frame(table.cell)
    assert [value(rows, metric=metric, layer="1") for metric in ("best_head", "uas", "uuas")] == [3, 100, 100]
    assert value(rows, metric="best_head", layer="2") == 2 and 50 < value(rows, metric="uas", layer="2") < 70
    assert value(rows, metric="head_uas", layer="1", position="1") < 30
    assert value(rows, metric="relation_uas", group="a", position="3, from the dependent", layer="1") == 100
    assert value(rows, metric="relation_uas", group="a", condition="fixed_offset") < 30


def test_planted_impacts_give_their_tree():
    heads = np.array([1, 2, -1, 4, 2])
    table = TreeTable(Cell({}, 0), [Parse(0, 0, list("abcde"), heads, [""] * 5, np.ones(5, bool))])
    add_impacts(table, {"1": [1.0 * (heads[:, None] == np.arange(5))]}, "probe")
    rows = frame(table.cell)
    assert list(rows.value[rows.condition == "probe"]) == [100, 100, 100]
    assert list(table.items["next_word"]) == [1, 2, -1, 4, 2]


TEXTS = ["We feed the unbelievably old goat", "Dogs bark"]


def test_word_attention_is_that_of_a_plain_pass(family, model_of, folder_of):
    model = model_of(family)
    plain = transformers.AutoModel.from_pretrained(folder_of(family), attn_implementation="eager").eval()
    pieces, before = [model.aligner.align(sentence(text)) for text in TEXTS], len(model.aligner.prefix)
    assert gives_attention(model, pieces[1].ids)
    for number, ours in word_attention(model, pieces):
        ids = torch.tensor([model.aligner.prefix + pieces[number].ids + model.aligner.suffix])
        theirs = torch.cat(plain(ids, output_attentions=True).attentions).detach().numpy()[..., before:, before:]
        for (i, source), (j, target) in product(enumerate(pieces[number].of_word), repeat=2):
            np.testing.assert_allclose(ours[..., i, j], theirs[..., source, :][..., target].sum(-1).mean(-1), atol=1e-5)
    assert model.network.config._attn_implementation == "sdpa"


def test_impacts_are_those_of_one_pass_for_each_pair(model_of):
    model = model_of("roberta")
    pieces = model.aligner.align(sentence("Ada feeds unbelievabley old goats"))
    assert max(map(len, pieces.of_word)) > 1

    def vector(word, other):
        ids = torch.tensor([model.aligner.prefix + pieces.ids + model.aligner.suffix])
        ids[0, [1 + piece for piece in pieces.of_word[word] + pieces.of_word[other]]] = model.aligner.mask_id
        return model.network(ids, output_hidden_states=True).hidden_states[2][0, 1 + pieces.of_word[word][0]]

    theirs = [[float((vector(i, i) - vector(i, j)).norm()) for j in range(5)] for i in range(5)]
    np.testing.assert_allclose(impacts(model, pieces, ["2"], 40)["2"], theirs, atol=1e-4)
