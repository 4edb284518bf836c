from probeline.config.scoring import Needs
from probeline.corpus.sentence import sentences_in
from probeline.devices import choose_device
from probeline.diagnostics.fit import obstacle
from probeline.diagnostics.held_out import held_out_loss
from probeline.experiments.division import texts_in, without_seen
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.models.scoring import Scorer
from probeline.store.records import Record, read_json, write_record


def main(job: Job) -> None:
    settings, inputs, arrays = job.settings, job.inputs, {}
    manifest = read_json(inputs["manifest"], "manifest")
    annotation = without_seen(read_json(inputs["labels"], "labels"), texts_in(inputs["seen"]), settings["score_seen"])
    if not (cause := obstacle(Needs("words"), manifest)):
        model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
        scorer = Scorer(model, batch_tokens=job.context["batch_tokens"])
        sentences, left_out = sentences_in(read_json(inputs["text"], "text")), annotation.get("left_out", [])
        arrays = held_out_loss(scorer, sentences, settings["tokens"], settings["seed"], {*left_out})
    record = Record(arrays, {"obstacle": cause, "overlap": annotation["overlap"]})
    write_record(job.outputs["loss"], "loss", record, job.provenance)


run(main)
