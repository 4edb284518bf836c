from probeline.config.layers import HEAD, resolve_layers
from probeline.corpus.sentence import Sentence
from probeline.devices import choose_device
from probeline.job import Job, run
from probeline.models.extraction import Extraction, RowSettings
from probeline.models.manifest import reopen
from probeline.store.dump import write_dump
from probeline.store.records import read_json


def main(job: Job) -> None:
    settings = job.settings
    manifest, text = read_json(job.inputs["manifest"], "manifest"), read_json(job.inputs["text"], "text")
    model = reopen(job.context["model"], manifest, choose_device(job.context["device"]), settings["random_seed"])
    extraction = Extraction(model, [Sentence(*one) for one in text["sentences"]], RowSettings(**settings["rows"]))
    layers = resolve_layers(settings["layers"] or ["all", HEAD], manifest["depth"])
    layers = [layer for layer in layers if layer in extraction.layers]
    info = {
        "rows": settings["rows"]["rows"],
        "text": text["text"],
        "depth": manifest["depth"],
        "lowercases": model.aligner.lowercases,
        "counts": extraction.counts,
        "provenance": job.provenance,
    }
    shards = extraction.shards(layers, job.context["batch_tokens"])
    write_dump(job.outputs["dump"], extraction.index, shards, settings["dump_dtype"], info)


run(main)
