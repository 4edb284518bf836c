"""The settings of the behaviour `classification`."""

from typing import Literal

from probeline.behaviours.settings import BehaviourMethod
from probeline.errors import ProbelineError
from probeline.store.contents import Manifest


class Classification(BehaviourMethod):
    """Give each text the class that the experiment's `target` says, with a fine-tuned model's own head."""

    title = "classification"
    accuracy, loss = "task_accuracy", "task_loss"
    needs_target = True
    implementation = "probeline.behaviours.classification:ClassificationBehaviour"
    method: Literal["classification"] = "classification"

    def require_model(self, manifest: Manifest) -> None:
        if not manifest["classes"]:
            raise ProbelineError(
                "it has no head that gives a text one of several classes. "
                "Name a model that was fine-tuned for sequence classification, or change `behaviour`."
            )
