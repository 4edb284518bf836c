"""The settings of `behaviour: none`."""

from typing import Literal

from probeline.behaviours.settings import BehaviourMethod


class NoBehaviour(BehaviourMethod):
    """Only fit the erasers and test them. This needs no model, so existing activations will do."""

    implementation = title = accuracy = loss = ""
    method: Literal["none"] = "none"
