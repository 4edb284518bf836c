from probeline.corpus.sentence import Sentence
from probeline.devices import choose_device
from probeline.files import atomic
from probeline.job import Job, run
from probeline.models.manifest import reopen
from probeline.store.records import read_json, write_json
from probeline.training.pretraining import fresh_model, train


def main(job: Job) -> None:
    settings, seed = job.settings["training"], job.settings["seed"]
    manifest, text = read_json(job.inputs["manifest"], "manifest"), read_json(job.inputs["text"], "text")
    model = reopen(job.context["model"], manifest, choose_device(job.context["device"]))
    if settings["from_scratch"]:
        model = fresh_model(model, settings["architecture"], seed)
    with atomic(job.outputs["folder"]) as folder:
        sentences = [Sentence(*one) for one in text["sentences"]]
        losses = train(model, sentences, settings, seed, job.settings["kept"], folder)
        write_json(folder / "index.json", "training", {"provenance": job.provenance, "losses": losses}, indent=None)


run(main)
