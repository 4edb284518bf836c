"""The settings of the behaviour `word_prediction`."""

from typing import Literal

from probeline.behaviours.settings import BehaviourMethod


class WordPrediction(BehaviourMethod):
    """Predict each piece: the next one for a causal model, and the one at its own place for a masked model."""

    title = "word prediction"
    accuracy, loss = "lm_accuracy", "lm_loss"
    predicts_text = True
    implementation = "probeline.behaviours.word_prediction:WordPredictionBehaviour"
    method: Literal["word_prediction"] = "word_prediction"
