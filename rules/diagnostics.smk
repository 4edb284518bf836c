rule items:
    """Read a diagnostic's items."""
    input:
        plan.inputs("items"),
    output:
        OUTPUTS["items"]["items"],
    log:
        "results/logs/items/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("items"),
    params:
        job=plan.job_file("items"),
    shell:
        "{probeline_scripts}/items.py {params.job:q} {log:q}"


rule diagnostic:
    """Score one model on one set of items by all its methods, as it is or under one eraser."""
    input:
        plan.inputs("diagnostic"),
    output:
        OUTPUTS["diagnostic"]["scores"],
    log:
        "results/logs/diagnostic/{name}.log",
    threads: plan.resources.threads("diagnostic")
    resources:
        **plan.resources.of("diagnostic"),
    params:
        job=plan.job_file("diagnostic"),
    shell:
        "{probeline_scripts}/diagnostic.py {params.job:q} {log:q}"
