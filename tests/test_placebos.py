"""What a placebo keeps of its property, what it loses, and which classes and strata an erasure takes."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from builders import annotation, sample
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import cross_val_score

from probeline.corpus.association import as_codes, associations, explained, rival_among
from probeline.corpus.concept import Concept, OtherProperties
from probeline.erasers.by_layer import too_rare
from probeline.erasers.dealing import Dealer
from probeline.store.rows import Rows

CORPUS = sample("train")


def rows_of(property, labels=None, whole=False, clusters=None, **concept):
    """Of the bundled sample's words or sentences. `labels` gives a sentence's, from its number and words."""
    corpus = [
        (one, known | ({property: labels(n, one.words)} if labels else {})) for n, (one, known) in enumerate(CORPUS)
    ]
    places = [(n, word) for n, (one, _) in enumerate(corpus) for word in range(1 if whole else len(one.words))]
    sentence, word = np.array(places).T
    dump = SimpleNamespace(sentence=sentence, word=word, info={"text": "t", "lowercases": True})
    return Rows.join(
        dump, annotation(corpus) | ({"clusters": clusters} if clusters else {}), Concept(property, **concept)
    )


def departures(types, labels):
    frame = pd.DataFrame({"type": types, "label": labels})
    return 1 - frame.value_counts().groupby("type").max().sum() / len(frame)


@pytest.mark.parametrize("property", ["upos", "feats.Number", "deprel"])
def test_word_types_exchange_labels_and_as_many_rows_depart_from_them(property):
    dealer = Dealer(rows := rows_of(property), 0)
    codes, deals = as_codes(rows.labels), [dealer.deal(number) for number in range(8)]
    assert not dealer.by_spans and len({deal.tobytes() for deal in deals}) == 8
    assert (Dealer(rows, 0).deal(3) == deals[3]).all() and (Dealer(rows, 1).deal(3) != deals[3]).any()
    shares = np.mean([np.bincount(deal, minlength=codes.max() + 1) for deal in deals], axis=0) / len(codes)
    assert np.abs(shares - np.bincount(codes) / len(codes)).max() < 0.06
    real = departures(rows.types, codes)
    assert all(0.7 * real - 0.002 <= departures(rows.types, deal) <= real + 0.002 for deal in deals)
    assert max(explained(codes, deal) for deal in deals) < 0.4


def test_the_next_words_label_is_dealt_to_the_next_word():
    rows = rows_of("word", lambda _, words: [word.lower()[-1] for word in words], label_of="next")
    following = [CORPUS[sentence][0].words[word].lower() for sentence, word in zip(*rows.labelled_words(), strict=True)]
    deal = Dealer(rows, 0).deal(0)
    assert departures(following, deal) == 0 and departures(rows.types, deal) > 0.3


def test_a_deal_that_recreates_the_property_is_repeated():
    genders = {"he": "m", "his": "m", "she": "f", "her": "f"}
    dealer = Dealer(rows := rows_of("gender", lambda _, words: [genders.get(word.lower()) for word in words]), 0)
    assert max(explained(as_codes(rows.labels), dealer.deal(number)) for number in range(19)) < 0.5  # else a third


def test_within_strata_each_stratum_keeps_its_own_labels():
    rows = rows_of("xpos", given="upos")
    real, dealt = (
        {*zip(rows.given, labels, strict=True)} for labels in (as_codes(rows.labels), Dealer(rows, 0).deal(0))
    )
    assert dealt <= real and len(dealt) > 0.8 * len(real)


def test_a_quantity_of_words_keeps_its_spread_between_and_within_types():
    draws = np.random.default_rng(0)
    rows = rows_of("size", lambda _, words: [str(len(word) + draws.normal()) for word in words], continuous=True)
    deal = Dealer(rows, 0).deal(0)
    within = [pd.Series(labels).groupby(rows.types).var().mean() for labels in (rows.labels, deal)]
    assert deal.std() == pytest.approx(rows.labels.std(), rel=0.1) and 0.6 < within[1] / within[0] < 1.1
    assert np.corrcoef(deal, rows.labels)[0, 1] < 0.6


@pytest.mark.parametrize("continuous", [False, True])
def test_a_sentence_placebo_has_the_propertys_shares_and_can_be_read_from_unseen_words(continuous):
    rows = rows_of("p", lambda n, words: [str(min(n % 5, 2))] * len(words), whole=True, continuous=continuous)
    deal, codes = Dealer(rows, 0).deal(0), rows.labels if continuous else as_codes(rows.labels)
    assert (np.sort(deal) == np.sort(codes)).mean() > 0.99
    bags = CountVectorizer(analyzer=list).fit_transform([[word.lower() for word in one.words] for one, _ in CORPUS])
    readable, shuffled = (cross_val_score(Ridge(5), bags, y == 0).mean() for y in (deal, codes))
    assert readable > 0.05 > shuffled


def test_spans_and_groups_keep_one_label():
    spans = rows_of("p", lambda n, words: [str((n + place // 4) % 2) for place in range(len(words))])
    dealer = Dealer(spans, 0)
    assert dealer.by_spans and departures(spans.dump.sentence * 99 + spans.dump.word // 4, dealer.deal(0)) == 0
    authors = [n // 10 for n in range(len(CORPUS))]
    grouped = rows_of("p", lambda n, words: [str(n // 10 % 2)] * len(words), clusters=authors)
    deal = Dealer(grouped, 0).deal(0)
    assert departures(grouped.clusters, deal) == 0 and deal.mean() == pytest.approx(0.5, abs=0.05)


def test_explained_entropy_is_mutual_information():
    a, b = as_codes(rows_of("upos").labels), as_codes(rows_of("deprel").labels)
    assert explained(a, b) == pytest.approx(mutual_info_score(a, b) / mutual_info_score(a, a))


def test_a_property_made_from_the_same_tags_is_no_rival():
    found = {other.property: other for other in associations(annotation(CORPUS), Concept("upos"), OtherProperties())}
    assert found["cpos"].strength > 0.9 and not found["cpos"].separable and not found["xpos"].separable
    assert rival_among([*found.values()]) not in ("cpos", "xpos")


def test_rare_classes_are_left_out_but_never_many_rows_or_the_second_class():
    def rare(**counts):
        labels = np.repeat([*counts], [*counts.values()])
        return too_rare(labels, np.ones(len(labels), bool)).tolist()

    assert rare(Sing=6000, Plur=2000, Ptan=25) == ["Ptan"]
    assert rare(Sing=60000, Plur=20000, Ptan=250) == rare(yes=20, no=9000) == rare(a=50, b=50, c=20) == []
    assert len(rare(**{f"class{number}": 20 for number in range(200)})) == 10
