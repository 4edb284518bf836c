from probeline.config.layers import resolve_layers
from probeline.corpus.sentence import sentences_in
from probeline.devices import choose_device
from probeline.experiments.behaviours import BEHAVIOURS
from probeline.experiments.division import texts_in, without_seen
from probeline.experiments.intervention import Intervention
from probeline.experiments.labels import Concept
from probeline.experiments.placement import Placement
from probeline.experiments.rows import Rows
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.models.selection import RowSettings
from probeline.store.dump import Dump
from probeline.store.records import read_json, read_record, write_record


def main(job: Job) -> None:
    settings, inputs, manifest = job.settings, job.inputs, read_json(job.inputs["manifest"], "manifest")
    model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
    concept, rows = Concept(**settings["concept"]), RowSettings(**settings["rows"])
    annotation = without_seen(read_json(inputs["labels"], "labels"), texts_in(inputs["seen"]), settings["score_seen"])
    sentences = sentences_in(read_json(inputs["text"], "text"))
    intervention = Intervention(
        BEHAVIOURS[settings["behaviour"]](model, sentences, annotation, rows, concept, settings),
        read_record(inputs["eraser"], "eraser"),
        {name: Placement(model, annotation, rows.pool, at) for name, at in settings["at"]},
        resolve_layers(settings["probed_layers"] or [], manifest["depth"]),
        Dump(inputs["dump"]) if "dump" in inputs else None,
        job.context["batch_tokens"],
        one_of_several=concept.at is not None,
    )
    training = None
    if files := inputs.get("training"):
        training = Rows.join(Dump(files["dump"]), read_json(files["labels"], "labels"), concept)
    record = intervention.measure(settings, settings["seed"], str(model.device), training)
    record.info["counts"] = record.info["counts"] | {"overlap": annotation["overlap"]}
    write_record(job.outputs["behaviour"], "behaviour", record, job.provenance)


run(main)
