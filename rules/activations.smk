rule activations:
    """Dump the layers of one model for one split, view and kind of row."""
    input:
        plan.inputs("activations"),
    output:
        directory(OUTPUTS["activations"]["dump"]),
    log:
        "results/logs/activations/{name}.log",
    threads: plan.resources.threads("activations")
    resources:
        **plan.resources.of("activations"),
    params:
        job=plan.job_file("activations"),
    shell:
        "{probeline_scripts}/activations.py {params.job:q} {log:q}"


rule activations_part:
    """Some of a large dump's shards, which its own job then joins."""
    input:
        plan.inputs("activations_part"),
    output:
        temp(directory(OUTPUTS["activations_part"]["dump"])),
    log:
        "results/logs/activations_part/{name}.log",
    threads: plan.resources.threads("activations_part")
    resources:
        **plan.resources.of("activations_part"),
    params:
        job=plan.job_file("activations_part"),
    shell:
        "{probeline_scripts}/activations_part.py {params.job:q} {log:q}"


rule given_activations:
    """Match existing activations with one split's text, and copy its rows into a dump."""
    input:
        plan.inputs("given_activations"),
    output:
        directory(OUTPUTS["given_activations"]["dump"]),
    log:
        "results/logs/given_activations/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("given_activations"),
    params:
        job=plan.job_file("given_activations"),
    shell:
        "{probeline_scripts}/given_activations.py {params.job:q} {log:q}"
