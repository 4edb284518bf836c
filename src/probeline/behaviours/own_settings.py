"""The settings of a user's own behaviour."""

import math

from probeline.behaviours.settings import BehaviourMethod
from probeline.errors import ProbelineError
from probeline.settings.method import Own
from probeline.store.contents import Manifest


class OwnBehaviour(Own, BehaviourMethod):
    """[Your own class](extending.md#your-own-behaviour). Its `code` alone will do."""

    accuracy, loss = "task_accuracy", "task_loss"
    least_loss = -math.inf
    predicts_text = True
    implementation = "probeline.behaviours.own:AdaptedBehaviour"

    def require_model(self, manifest: Manifest) -> None:
        if not manifest["head"]:
            raise ProbelineError("it has no head that predicts words or classes. Use a checkpoint with one.")
