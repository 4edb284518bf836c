rule model:
    """Fetch a model, test that it can be read, and write its manifest."""
    input:
        trained=plan.input("model", "trained"),
    output:
        "results/cache/models/{name}.json",
    log:
        "results/logs/model/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("model"),
    params:
        job=plan.job_file("model"),
    shell:
        "{probeline_scripts}/model.py {params.job:q} {log:q}"


rule train:
    """Train one seed of a model, and keep its checkpoints."""
    input:
        manifest=plan.input("train", "manifest"),
        text=plan.input("train", "text"),
        labels=plan.input("train", "labels"),
    output:
        directory("results/cache/trained/{name}"),
    log:
        "results/logs/train/{name}.log",
    threads: plan.resources.threads("train")
    resources:
        **plan.resources.of("train"),
    params:
        job=plan.job_file("train"),
    shell:
        "{probeline_scripts}/train.py {params.job:q} {log:q}"


rule given_model:
    """Write the manifest of activations that another program made."""
    output:
        "results/cache/given/models/{name}.json",
    log:
        "results/logs/given_model/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("given_model"),
    params:
        job=plan.job_file("given_model"),
    shell:
        "{probeline_scripts}/given_model.py {params.job:q} {log:q}"
