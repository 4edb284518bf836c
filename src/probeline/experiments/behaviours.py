"""The behaviours, by their names in a config."""

from probeline.experiments.pair_behaviour import MinimalPairs
from probeline.experiments.row_behaviours import Classification, WordPrediction

BEHAVIOURS = {"word_prediction": WordPrediction, "classification": Classification, "minimal_pairs": MinimalPairs}
