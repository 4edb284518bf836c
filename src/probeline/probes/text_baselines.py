"""What a text's words and its length predict without a model. Texts do not recur, so looking them up would not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import SplineTransformer

from probeline.probes.labelled import UNSEEN, is_continuous

MOST_WORDS = 20_000
STRENGTHS = (0.1, 1, 10, 100)  # scikit-learn's C

Passage = tuple[str, str]
"""All that the model has seen of a text, and the part that is read, if it is only a part."""


def _words_of(text: Passage) -> list[str]:
    return [*text[0].split(), *(f"read {word}" for word in text[1].split())]


class TextBaseline(NamedTuple):
    features: Any
    model: Any

    def predict(self, texts: Sequence[Passage]) -> np.ndarray:
        return self.model.predict(self.features.transform(texts))

    def scores(self, texts: Sequence[Passage], positive: int) -> np.ndarray:
        found = self.model.decision_function(self.features.transform(texts))
        return (found * (1 if positive else -1)).astype(np.float32)


class _Lengths:
    """Smooth functions of the numbers of words and of characters."""

    def fit(self, texts: Sequence[Passage]) -> "_Lengths":
        self._splines = SplineTransformer(n_knots=6, degree=2).fit(
            np.r_[lengths := self._of(texts), lengths[:1] + 1e-3]
        )
        return self

    def transform(self, texts: Sequence[Passage]) -> np.ndarray:
        return self._splines.transform(self._of(texts))

    @staticmethod
    def _of(texts: Sequence[Passage]) -> np.ndarray:
        return np.log1p([[count for part in text for count in (len(part.split()), len(part))] for text in texts])


def text_baselines(
    texts: Mapping[str, Sequence[Passage]], y: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, TextBaseline]]:
    """Fit each baseline on "train", with the penalty that is best on "dev". Words have spaces between them."""
    words = TfidfVectorizer(analyzer=_words_of, sublinear_tf=True, max_features=MOST_WORDS)
    for name, features in (("bag_of_words", words), ("length", _Lengths())):
        train, dev = features.fit(texts["train"]).transform(texts["train"]), features.transform(texts["dev"])
        if is_continuous(y["train"]):
            models = [Ridge(1 / strength).fit(train, y["train"]) for strength in STRENGTHS]
            losses = [np.square(model.predict(dev) - y["dev"]).sum() for model in models]
        else:
            models = [LogisticRegression(C=strength, max_iter=1000).fit(train, y["train"]) for strength in STRENGTHS]
            seen = np.flatnonzero(y["dev"] != UNSEEN)
            losses = [-model.predict_log_proba(dev)[seen, y["dev"][seen]].sum() for model in models]
        yield name, TextBaseline(features, models[int(np.argmin(losses))])
