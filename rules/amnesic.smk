rule eraser:
    """Fit one eraser and its placebos for one property, and test it with fresh probes."""
    input:
        job=plan.job_file("eraser"),
        dumps=plan.input("eraser", "dumps"),
        labels=plan.input("eraser", "labels"),
        seen=plan.input("eraser", "seen"),
        tuned_on=plan.input("eraser", "tuned_on"),
    output:
        "results/cache/erasers/{name}.h5",
    log:
        "results/logs/eraser/{name}.log",
    benchmark:
        "results/logs/eraser/{name}.tsv"
    threads: plan.resources.threads("eraser")
    resources:
        **plan.resources.of("eraser"),
    shell:
        "{probeline_scripts}/eraser.py {input.job:q} {log:q}"


rule scrubbing:
    """Fit an eraser for each layer in turn, on rows that those below have edited."""
    input:
        job=plan.job_file("scrubbing"),
        manifest=plan.input("scrubbing", "manifest"),
        texts=plan.input("scrubbing", "texts"),
        dumps=plan.input("scrubbing", "dumps"),
        labels=plan.input("scrubbing", "labels"),
        seen=plan.input("scrubbing", "seen"),
        tuned_on=plan.input("scrubbing", "tuned_on"),
    output:
        "results/cache/scrubbers/{name}.h5",
    log:
        "results/logs/scrubbing/{name}.log",
    benchmark:
        "results/logs/scrubbing/{name}.tsv"
    threads: plan.resources.threads("scrubbing")
    resources:
        **plan.resources.of("scrubbing"),
    shell:
        "{probeline_scripts}/scrubbing.py {input.job:q} {log:q}"


rule intervention:
    """Measure a behaviour under one eraser and its controls."""
    input:
        job=plan.job_file("intervention"),
        manifest=plan.input("intervention", "manifest"),
        eraser=plan.input("intervention", "eraser"),
        text=plan.input("intervention", "text"),
        labels=plan.input("intervention", "labels"),
        seen=plan.input("intervention", "seen"),
        dump=plan.input("intervention", "dump"),
        training_dump=plan.input("intervention", "training_dump"),
        training_labels=plan.input("intervention", "training_labels"),
    output:
        "results/cache/interventions/{name}.h5",
    log:
        "results/logs/intervention/{name}.log",
    benchmark:
        "results/logs/intervention/{name}.tsv"
    threads: plan.resources.threads("intervention")
    resources:
        **plan.resources.of("intervention"),
    shell:
        "{probeline_scripts}/intervention.py {input.job:q} {log:q}"
