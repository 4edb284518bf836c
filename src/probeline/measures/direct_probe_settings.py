"""The settings of DirectProbe."""

from typing import Literal

from pydantic import Field, PositiveFloat

from probeline.measures.direct import OfRows
from probeline.measures.metric import Metric


class DirectProbe(OfRows):
    """Clusters of one label whose convex hulls meet no other label's, and their distances (Zhou and Srikumar 2021)."""

    title = "DirectProbe's clusters"
    citation = "zhou2021"
    implementation, has_examples = "probeline.measures.direct_probe:direct_probe", True
    scores_training_rows = True
    metrics = {
        "clusters": Metric("clusters", "", "The number of groups of one label whose hulls meet no other label's.", 0),
        "labels": Metric("labels", "", "The number of labels in the sample, and so the fewest clusters.", 0),
        "separable_pairs": Metric(
            "separable pairs", "%", "The share of the pairs of labels that a hyperplane separates."
        ),
        "least_hull_distance": Metric(
            "least distance", "radii", "The distance between the two nearest hulls of different labels.", 4
        ),
        "mean_hull_distance": Metric(
            "mean distance", "radii", "The mean of that distance over the pairs of labels.", 3
        ),
        "conflicting_rows": Metric("left out", "%", "The share of rows whose vector is counted under another label."),
    }
    caption = (
        "A radius is the median distance of the layer's vectors from their centre. All numbers describe one sample of "
        "the training rows, and have no interval. More rows give more clusters and smaller distances."
    )

    method: Literal["direct_probe"] = "direct_probe"
    max_rows: int = Field(default=2000, ge=10, le=10000)
    """A seeded sample of training sentences. Memory grows with its square, and time faster where hulls meet."""
    shuffled_labels: bool = True
    """Whether to repeat it with shuffled labels, to show what the width alone gives. That takes most of the time."""
    max_operations: PositiveFloat = 1e11
    """A count of clusters is given up after about this many. A core takes about a second for 1e9."""

    @property
    def uses_gpu(self) -> bool:
        return False
