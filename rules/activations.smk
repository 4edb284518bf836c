rule activations:
    """Dump the layers of one model for one split, view and kind of row."""
    input:
        plan.inputs("activations"),
    output:
        directory(OUTPUTS["activations"]["dump"]),
    log:
        "results/logs/activations/{name}.log",
    threads: plan.threads(workflow.cores)
    params:
        job=plan.job_file("activations"),
    shell:
        "{plan.run}/activations.py {params.job:q} {log:q}"
