rule table:
    """An experiment's tidy table, per-item files and provenance."""
    input:
        plan.inputs("table"),
    output:
        OUTPUTS["table"]["table"],
        directory(OUTPUTS["table"]["folder"]),
    log:
        "results/logs/{study}/table/{name}.log",
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("table"),
    params:
        job=plan.job_file("table"),
    shell:
        "{plan.run}/table.py {params.job:q} {log:q}"
