from probeline.errors import concerning
from probeline.job import Job, run
from probeline.models.fetch import fetch, licence_of
from probeline.models.manifest import checksums_of, describe, require_unchanged
from probeline.models.model import LanguageModel
from probeline.store.records import write_json


def main(job: Job) -> None:
    remote_code = job.settings.get("remote_code", False)
    folder = fetch(job.context["model"], job.settings.get("revision"), remote_code)
    with concerning(f"model '{job.context['model']}'"):
        manifest = describe(LanguageModel(folder, job.settings["dtype"], remote_code=remote_code))
    if "files" in job.settings:
        require_unchanged(folder, job.settings["files"], remote_code)
    if "id" not in job.settings:
        manifest["files"] = job.settings.get("files") or checksums_of(folder)
    manifest |= {"revision": folder.name if "id" in job.settings else None, "dtype": job.settings["dtype"]}
    manifest["licence"] = licence_of(job.context["model"], manifest["revision"])
    write_json(job.outputs["manifest"], "manifest", manifest | {"provenance": job.provenance})


run(main)
