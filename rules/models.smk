rule model:
    """Fetch a model, test that it can be read, and write its manifest."""
    input:
        plan.inputs("model"),
    output:
        OUTPUTS["model"]["manifest"],
    log:
        "results/logs/model/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("model"),
    params:
        job=plan.job_file("model"),
    shell:
        "{probeline_scripts}/model.py {params.job:q} {log:q}"


rule check:
    """Refuse a model or a property that does not fit an experiment."""
    input:
        plan.inputs("check"),
    output:
        OUTPUTS["check"]["check"],
    log:
        "results/logs/check/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("check"),
    params:
        job=plan.job_file("check"),
    shell:
        "{probeline_scripts}/check.py {params.job:q} {log:q}"


rule train:
    """Train one seed of a model, and keep its checkpoints."""
    input:
        plan.inputs("train"),
    output:
        directory(OUTPUTS["train"]["folder"]),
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
    input:
        plan.inputs("given_model"),
    output:
        OUTPUTS["given_model"]["manifest"],
    log:
        "results/logs/given_model/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("given_model"),
    params:
        job=plan.job_file("given_model"),
    shell:
        "{probeline_scripts}/given_model.py {params.job:q} {log:q}"
