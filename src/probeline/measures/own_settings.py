"""The settings of a user's own measure."""

from probeline.corpus.tasks import CLASSES, NUMBERS
from probeline.measures.settings import OfProbe
from probeline.settings.method import Own


class OwnMeasure(Own, OfProbe):
    """[Your own function](extending.md#your-own-probe-or-measure). Its `code` alone will do."""

    tasks = (CLASSES, NUMBERS)
