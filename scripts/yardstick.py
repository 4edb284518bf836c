from probeline.config.scoring import Needs
from probeline.corpus.sentence import sentences_in
from probeline.devices import choose_device
from probeline.diagnostics.fit import obstacle
from probeline.diagnostics.held_out import held_out_loss
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.models.scoring import Scorer
from probeline.store.records import Record, read_json, write_record


def main(job: Job) -> None:
    manifest, arrays = read_json(job.inputs["manifest"], "manifest"), {}
    if not (cause := obstacle(Needs("words"), manifest)):
        model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
        sentences = sentences_in(read_json(job.inputs["text"], "text"))
        arrays = held_out_loss(Scorer(model, batch_tokens=job.context["batch_tokens"]), sentences, **job.settings)
    write_record(job.outputs["loss"], "loss", Record(arrays, {"obstacle": cause}), job.provenance)


run(main)
