rule eraser:
    """Fit one eraser for one property, and test it with fresh probes."""
    input:
        plan.inputs("eraser"),
    output:
        OUTPUTS["eraser"]["eraser"],
    log:
        "results/logs/eraser/{name}.log",
    threads: plan.resources.threads("eraser")
    resources:
        **plan.resources.of("eraser"),
    params:
        job=plan.job_file("eraser"),
    shell:
        "{probeline_scripts}/eraser.py {params.job:q} {log:q}"


rule scrubbing:
    """Fit an eraser for each layer in turn, on rows that those below have edited."""
    input:
        plan.inputs("scrubbing"),
    output:
        OUTPUTS["scrubbing"]["eraser"],
    log:
        "results/logs/scrubbing/{name}.log",
    threads: plan.resources.threads("scrubbing")
    resources:
        **plan.resources.of("scrubbing"),
    params:
        job=plan.job_file("scrubbing"),
    shell:
        "{probeline_scripts}/scrubbing.py {params.job:q} {log:q}"


rule intervention:
    """Measure a behaviour under one eraser and its controls."""
    input:
        plan.inputs("intervention"),
    output:
        OUTPUTS["intervention"]["behaviour"],
    log:
        "results/logs/intervention/{name}.log",
    threads: plan.resources.threads("intervention")
    resources:
        **plan.resources.of("intervention"),
    params:
        job=plan.job_file("intervention"),
    shell:
        "{probeline_scripts}/intervention.py {params.job:q} {log:q}"
