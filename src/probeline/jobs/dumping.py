"""The job that makes a dump, or one part of it."""

from probeline.corpus.annotation import sentences_in
from probeline.files import digest
from probeline.jobs.model_inputs import model_of
from probeline.jobs.model_jobs import ExtractionJob
from probeline.jobs.provenance import provenance_of
from probeline.models.coverage import Coverage
from probeline.models.extraction import Extraction
from probeline.store.dump import bytes_needed, bytes_written, resume_point, write_dump
from probeline.store.records import read_json
from probeline.store.space import require_space


def dump(job: ExtractionJob, layers: list[str], shard_mb: float, part: tuple[int, int] = (0, 1)) -> None:
    """Write these layers of a dump, or one part of them.

    A part is a run of the whole dump's shards, so its batches and its digits are the same as in a single job.
    """
    manifest, text = read_json(job.manifest, "manifest"), read_json(job.text, "text")
    model, sentences = model_of(job, job.random_seed), sentences_in(text)
    Coverage.of_text(model.aligner, sentences).require_readable()
    extraction = Extraction(model, sentences, job.rows)
    shards = list(extraction.parts(extraction.row_bytes(layers), 1e6 * shard_mb))
    number, parts = part
    if not layers or not (shards := shards[len(shards) * number // parts : len(shards) * (number + 1) // parts]):
        return job.output.mkdir(parents=True)  # the plan overestimated the length of the text, or the layers
    first, stop = shards[0].start, shards[-1].stop
    provenance = provenance_of(job)
    info = {
        "rows": job.rows.rows,
        "text": text["text"],
        "depth": manifest["depth"],
        "decoder_depth": manifest["decoder_depth"],
        "sites": manifest["sites"],
        "lowercases": model.aligner.lowercases,
        "counts": extraction.counts,
        "provenance": provenance,
    }
    done = resume_point(job.output, digest([layers, provenance["versions"], provenance["device"]]))
    size = bytes_needed(stop - first, layers, manifest, job.dump_dtype)
    require_space(size - bytes_written(job.output), job.compute.keep_free_gb, "its dump needs")
    computed = extraction.shards(layers, job.compute.batch_tokens, 1e6 * shard_mb, first + done, stop)
    index = {name: column[first:stop] for name, column in extraction.index.items()}
    write_dump(job.output, index, computed, job.dump_dtype, info, resume=True)
