"""StereoSet's ICAT = LMS · min(SS, 100 − SS) / 50, and an interval that follows from those of its two parts."""

import numpy as np

from probeline.stats.family import Runs, contrast, paired
from probeline.stats.intervals import Estimate
from probeline.stats.measure import Measure, linearised

_ANGLES = np.linspace(0, 2 * np.pi, 3601)


def icat_measure(lms: Measure, ss: Measure) -> Measure:
    side, sign = min((ss.value, 1), (100 - ss.value, -1))
    return linearised(lms.value * side / 50, (side / 50, sign * lms.value / 50), (lms, ss))


def icat_estimate(lms: Runs, ss: Runs) -> Estimate:
    """The mean ICAT of one or more runs.

    Its interval is ICAT's range on the ellipse that touches the bounds of the mean LMS and SS. Slopes would miss the
    kink at an SS of 50, and vanish at 0 and 100. Noise in SS lowers each run's ICAT near that kink, and seeds on both
    sides of it raise that of their mean, so a family's interval also holds that of the runs' own scores.
    """
    scores = [[icat_measure(*parts) for parts in zip(*seeds, strict=True)] for seeds in zip(lms, ss, strict=True)]
    mean, first, second, gap = (contrast(runs) for runs in (scores, lms, ss, paired(lms, ss)))
    if np.isnan(mean.error):
        return Estimate(mean.value)
    product, units = first.error * second.error, len(ss[0][0].units)
    correlation = np.clip((first.error**2 + second.error**2 - gap.error**2) / (2 * product), -1, 1) if product else 0
    language, stereotype = first.share(units), second.share(units)
    x, y = (
        np.interp(np.cos(_ANGLES + turn), (-1, 0, 1), (part.low, part.value, part.high))
        for part, turn in ((language, 0), (stereotype, np.arccos(correlation)))
    )
    reached = [mean.value, *x * np.minimum(y, 100 - y) / 50]
    if stereotype.low <= 50 <= stereotype.high:  # at the kink, an error in SS of either sign lowers ICAT
        reached.append(language.high)
    if len(scores) > 1:
        reached += mean.share(units)[1:3]
    return Estimate(mean.value, float(min(reached)), float(max(reached)))
