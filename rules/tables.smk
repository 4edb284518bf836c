rule table:
    """An experiment's tidy table, per-item files and provenance."""
    input:
        plan.inputs("table"),
    output:
        report(OUTPUTS["table"]["table"], category="{name}"),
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
        "{probeline_scripts}/table.py {params.job:q} {log:q}"
