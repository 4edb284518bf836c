rule model:
    """Fetch a model, test that it can be read, and write its manifest."""
    input:
        job=plan.job_file("model"),
        trained=plan.input("model", "trained"),
    output:
        "results/cache/models/{name}.json",
    log:
        "results/logs/model/{name}.log",
    benchmark:
        "results/logs/model/{name}.tsv"
    priority: EARLY
    resources:
        **plan.resources.of("model"),
    shell:
        "{probeline_scripts}/model.py {input.job:q} {log:q}"


rule train:
    """Train one seed of a model, and keep its checkpoints."""
    input:
        job=plan.job_file("train"),
        manifest=plan.input("train", "manifest"),
        text=plan.input("train", "text"),
        labels=plan.input("train", "labels"),
    output:
        directory("results/cache/trained/{name}"),
    log:
        "results/logs/train/{name}.log",
    benchmark:
        "results/logs/train/{name}.tsv"
    threads: plan.resources.threads("train")
    resources:
        **plan.resources.of("train"),
    shell:
        "{probeline_scripts}/train.py {input.job:q} {log:q}"


rule given_model:
    """Write the manifest of activations that another program made."""
    input:
        job=plan.job_file("given_model"),
    output:
        "results/cache/given/models/{name}.json",
    log:
        "results/logs/given_model/{name}.log",
    benchmark:
        "results/logs/given_model/{name}.tsv"
    priority: EARLY
    resources:
        **plan.resources.of("given_model"),
    shell:
        "{probeline_scripts}/given_model.py {input.job:q} {log:q}"
