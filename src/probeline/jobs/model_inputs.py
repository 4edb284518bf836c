"""Load the model that a job is given."""

from probeline.jobs.devices import choose_device
from probeline.jobs.job import OnModel
from probeline.models.manifest import reopen
from probeline.models.model import LanguageModel
from probeline.store.records import read_json


def model_of(job: OnModel, random_seed: int | None = None) -> LanguageModel:
    manifest = read_json(job.manifest, "manifest")
    return reopen(job.model_path, manifest, choose_device(job.compute.device), random_seed, job.compute.weights_mb)
