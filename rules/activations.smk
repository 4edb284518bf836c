# A dump grows by the layers that a study needs, so its rule's output is only the list of those that it holds.


rule activations:
    """Dump the missing layers of one model for one split, view and kind of row."""
    input:
        job=plan.job_file("activations"),
        manifest=plan.input("activations", "manifest"),
        text=plan.input("activations", "text"),
        parts=plan.input("activations", "parts"),
    output:
        "results/cache/activations/{name}/layers.json",
    log:
        "results/logs/activations/{name}.log",
    benchmark:
        "results/logs/activations/{name}.tsv"
    threads: plan.resources.threads("activations")
    resources:
        **plan.resources.of("activations"),
    shell:
        "{probeline_scripts}/activations.py {input.job:q} {log:q}"


rule activations_part:
    """Make some of a large dump's shards, which the dump's own job then joins."""
    input:
        job=plan.job_file("activations_part"),
        manifest=plan.input("activations_part", "manifest"),
        text=plan.input("activations_part", "text"),
    output:
        temp(directory("results/cache/parts/{name}")),
    log:
        "results/logs/activations_part/{name}.log",
    benchmark:
        "results/logs/activations_part/{name}.tsv"
    threads: plan.resources.threads("activations_part")
    resources:
        **plan.resources.of("activations_part"),
    shell:
        "{probeline_scripts}/activations_part.py {input.job:q} {log:q}"


rule given_activations:
    """Match existing activations with one split's text, and copy its rows into a dump."""
    input:
        job=plan.job_file("given_activations"),
        manifest=plan.input("given_activations", "manifest"),
        text=plan.input("given_activations", "text"),
    output:
        "results/cache/given/activations/{name}/layers.json",
    log:
        "results/logs/given_activations/{name}.log",
    benchmark:
        "results/logs/given_activations/{name}.tsv"
    priority: EARLY
    resources:
        **plan.resources.of("given_activations"),
    shell:
        "{probeline_scripts}/given_activations.py {input.job:q} {log:q}"
