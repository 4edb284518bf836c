rule activations:
    """Dump the layers of one model for one split, view and kind of row."""
    input:
        manifest=plan.input("activations", "manifest"),
        text=plan.input("activations", "text"),
        parts=plan.input("activations", "parts"),
    output:
        directory("results/cache/activations/{name}"),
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
    """Make some of a large dump's shards, which the dump's own job then joins."""
    input:
        manifest=plan.input("activations_part", "manifest"),
        text=plan.input("activations_part", "text"),
    output:
        temp(directory("results/cache/parts/{name}")),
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
        manifest=plan.input("given_activations", "manifest"),
        text=plan.input("given_activations", "text"),
    output:
        directory("results/cache/given/activations/{name}"),
    log:
        "results/logs/given_activations/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("given_activations"),
    params:
        job=plan.job_file("given_activations"),
    shell:
        "{probeline_scripts}/given_activations.py {params.job:q} {log:q}"
