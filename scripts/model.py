from probeline.errors import concerning
from probeline.jobs.model_jobs import ModelJob
from probeline.jobs.provenance import provenance_of
from probeline.jobs.running import run
from probeline.models.fetch import fetch, licence_of
from probeline.models.manifest import checksums_of, describe, require_unchanged
from probeline.models.model import LanguageModel
from probeline.store.records import write_json


def main(job: ModelJob) -> None:
    folder = fetch(job.path, job.revision, job.remote_code)
    with concerning(f"model '{job.path}'"):
        manifest = describe(LanguageModel(folder, job.dtype, remote_code=job.remote_code, weights_mb=job.weights_mb))
    if job.files is not None:
        require_unchanged(folder, job.files, job.remote_code)
    if not job.hub_id:
        manifest["files"] = job.files or checksums_of(folder)
    if job.trained:
        manifest["folder"] = job.path
    commit = folder.name if job.hub_id else None
    manifest |= {"revision": commit, "dtype": job.dtype, "licence": licence_of(job.path, commit)}
    manifest["provenance"] = provenance_of(job)
    write_json(job.output, "manifest", manifest)


run(main)
