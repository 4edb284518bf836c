"""The settings of the behaviour `minimal_pairs`."""

from typing import Literal

from probeline.behaviours.settings import BehaviourMethod
from probeline.errors import ProbelineError
from probeline.store.contents import Manifest


class MinimalPairs(BehaviourMethod):
    """Prefer the good sentence of a pair to the bad one."""

    title = "minimal pair"
    accuracy, loss = "pair_accuracy", "pair_loss"
    chance, format, after_start = 50, "pairs", True
    columns = ("sentence_bad", "paradigm")
    implementation = "probeline.behaviours.minimal_pairs:MinimalPairsBehaviour"
    method: Literal["minimal_pairs"] = "minimal_pairs"

    def require_model(self, manifest: Manifest) -> None:
        super().require_model(manifest)
        if manifest["kind"] != "causal" and not manifest["mask_token"]:
            raise ProbelineError("it has no mask token, so it cannot score minimal pairs. Use its own tokenizer.")
        if manifest["kind"] == "causal" and not manifest["start_token"]:
            raise ProbelineError("it has no start token, so it cannot score whole sentences. Use its own tokenizer.")
