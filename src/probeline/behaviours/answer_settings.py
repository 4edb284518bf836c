"""The settings of the behaviour `answer`."""

from typing import Literal

from probeline.behaviours.settings import BehaviourMethod
from probeline.errors import ProbelineError
from probeline.store.contents import Manifest


class FirstAnswer(BehaviourMethod):
    """Go on from each text or conversation with the right one of the answers that `classes` gives for `target`."""

    title = "answer"
    accuracy, loss = "task_accuracy", "task_loss"
    needs_target = True
    implementation = "probeline.behaviours.answer:AnswerBehaviour"
    method: Literal["answer"] = "answer"

    def require_model(self, manifest: Manifest) -> None:
        super().require_model(manifest)
        if manifest["kind"] != "causal":
            raise ProbelineError("only a causal model goes on from a text with an answer. Change `behaviour`.")
