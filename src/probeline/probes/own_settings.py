"""The settings of a user's own probe."""

from probeline.corpus.tasks import CLASSES, NUMBERS
from probeline.probes.settings import ProbeMethod
from probeline.settings.method import Own


class OwnProbe(Own, ProbeMethod):
    """[Your own estimator](extending.md#your-own-probe-or-measure). Its `code` alone will do."""

    tasks = (CLASSES, NUMBERS)
