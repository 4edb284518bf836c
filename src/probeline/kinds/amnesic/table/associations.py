"""The other properties that go with an erased one. The table finds them, so that a new column reruns no eraser."""

from functools import cache

from probeline.corpus.association import Association, associations
from probeline.corpus.concept import Concept
from probeline.kinds.amnesic.fits import with_stand_ins
from probeline.kinds.amnesic.table_job import AmnesicTableJob
from probeline.store.records import read_json


class Associations:
    def __init__(self, job: AmnesicTableJob) -> None:
        self._job, self._of = job, cache(self._measure)

    def by_fit(self, dataset: str, property: str) -> dict[str, list[Association]]:
        experiment, continuous = self._job.experiment, property in self._job.other_properties[dataset].continuous
        return {
            fit.name: self._of(dataset, Concept(property, experiment.label_of, continuous, at=fit.at))
            for fit in with_stand_ins(experiment)
            if experiment.has_behaviour
        }

    def _measure(self, dataset: str, concept: Concept) -> list[Association]:
        training = read_json(self._job.labels[dataset]["train"], "labels")
        return associations(training, concept, self._job.other_properties[dataset])
