"""The job that makes a dump, or one part of it."""

from probeline.corpus.annotation import sentences_in
from probeline.files import digest
from probeline.jobs.model_inputs import model_of
from probeline.jobs.model_jobs import ExtractionJob
from probeline.jobs.provenance import provenance_of
from probeline.models.coverage import Coverage
from probeline.models.extraction import Extraction
from probeline.sites import HEAD, resolve_layers
from probeline.store.dump import bytes_needed, bytes_written, resume_point, write_dump
from probeline.store.records import read_json
from probeline.store.space import require_space


def dump(job: ExtractionJob, shard_mb: float, part: tuple[int, int] = (0, 1)) -> None:
    """Write a dump or one part of it.

    A part is a run of the whole dump's shards, so its batches and its digits are the same as in a single job.
    """
    manifest, text = read_json(job.manifest, "manifest"), read_json(job.text, "text")
    model, sentences = model_of(job, job.random_seed), sentences_in(text)
    Coverage.of_text(model.aligner, sentences).require_readable()
    extraction = Extraction(model, sentences, job.rows)
    layers = resolve_layers(job.layers or ["all", HEAD], manifest["depth"])
    layers = [layer for layer in layers if layer in extraction.layers]
    shards = list(extraction.parts(4 * model.width * len(layers), 1e6 * shard_mb))
    number, parts = part
    if not (shards := shards[len(shards) * number // parts : len(shards) * (number + 1) // parts]):
        return job.output.mkdir(parents=True)  # the plan overestimated the length of the text
    first, stop = shards[0].start, shards[-1].stop
    info = {
        "rows": job.rows.rows,
        "text": text["text"],
        "depth": manifest["depth"],
        "lowercases": model.aligner.lowercases,
        "counts": extraction.counts,
        "provenance": provenance_of(job),
    }
    done = resume_point(job.output, digest(info["provenance"]))
    size = bytes_needed(stop - first, len(layers), manifest["width"], job.dump_dtype)
    require_space(size - bytes_written(job.output), job.compute.keep_free_gb, "its dump needs")
    computed = extraction.shards(layers, job.compute.batch_tokens, 1e6 * shard_mb, first + done, stop)
    index = {name: column[first:stop] for name, column in extraction.index.items()}
    write_dump(job.output, index, computed, job.dump_dtype, info, resume=True)
