"""What the settings of all behaviours have in common."""

from typing import ClassVar

from probeline.errors import ProbelineError
from probeline.settings.method import Method
from probeline.store.contents import Manifest


class BehaviourMethod(Method):
    accuracy: ClassVar[str]
    """The name of its share of right answers, in the table's `metric` column."""
    loss: ClassVar[str]
    least_loss: ClassVar[float] = 0
    chance: ClassVar[float | None] = None
    """The accuracy of guessing, in per cent. By default that of always giving the commonest answer."""
    predicts_text: ClassVar[bool] = False
    """Whether it is scored on the words of running text, which a masked model can see or have masked."""
    needs_target: ClassVar[bool] = False
    """Whether each text has one right answer, which the experiment's `target` gives."""
    format: ClassVar[str | None] = None
    """The only format of dataset that it can be scored on, if there is just one."""
    columns: ClassVar[tuple[str, ...]] = ()
    """The columns of that format which it reads."""
    after_start: ClassVar[bool] = False
    """Whether a causal model gets its start token even if its tokenizer adds none."""

    def require_model(self, manifest: Manifest) -> None:
        """Refuse a model that cannot show this behaviour. Most behaviours need a head that predicts words."""
        if manifest["classes"] or not manifest["head"]:
            other = "Write `behaviour: classification`" if manifest["classes"] else "Use it in probe experiments"
            raise ProbelineError(
                f"it has no language-model head, so it predicts no words. {other}, or use a checkpoint with that head."
            )
