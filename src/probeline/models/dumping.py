"""The job that makes a dump, or one part of it."""

from probeline.config.layers import HEAD, resolve_layers
from probeline.corpus.sentence import sentences_in
from probeline.devices import choose_device
from probeline.files import digest
from probeline.job import Job
from probeline.models.coverage import Coverage
from probeline.models.extraction import Extraction
from probeline.models.manifest import reopen
from probeline.models.selection import RowSettings
from probeline.store.dump import bytes_needed, bytes_written, resume_point, write_dump
from probeline.store.records import read_json
from probeline.store.space import require_space


def dump(job: Job) -> None:
    """A part is a run of the whole dump's shards, so its batches and its digits are those of a single job."""
    settings, folder, dtype = job.context | job.settings, job.outputs["dump"], job.settings["dump_dtype"]
    manifest, text = read_json(job.inputs["manifest"], "manifest"), read_json(job.inputs["text"], "text")
    model = reopen(settings["model"], manifest, choose_device(settings["device"]), settings["random_seed"])
    Coverage.of_text(model.aligner, sentences := sentences_in(text)).require_readable()
    extraction = Extraction(model, sentences, RowSettings(**settings["rows"]))
    layers = resolve_layers(settings["layers"] or ["all", HEAD], manifest["depth"])
    layers = [layer for layer in layers if layer in extraction.layers]
    shards = list(extraction.parts(4 * model.width * len(layers), 1e6 * settings["shard_mb"]))
    part, parts = settings.get("part", (0, 1))
    if not (shards := shards[len(shards) * part // parts : len(shards) * (part + 1) // parts]):
        return folder.mkdir(parents=True)  # the plan took the text for longer than it is
    first, stop = shards[0].start, shards[-1].stop
    info = {
        "rows": settings["rows"]["rows"],
        "text": text["text"],
        "depth": manifest["depth"],
        "lowercases": model.aligner.lowercases,
        "counts": extraction.counts,
        "provenance": job.provenance,
    }
    done = resume_point(folder, digest(info["provenance"]))
    size = bytes_needed(stop - first, len(layers), manifest["width"], dtype)
    require_space(size - bytes_written(folder), settings["keep_free_gb"], "its dump needs")
    computed = extraction.shards(layers, settings["batch_tokens"], 1e6 * settings["shard_mb"], first + done, stop)
    index = {name: column[first:stop] for name, column in extraction.index.items()}
    write_dump(folder, index, computed, dtype, info, resume=True)
