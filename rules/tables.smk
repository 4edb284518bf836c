rule table:
    """An experiment's tidy table, per-item files and provenance."""
    input:
        plan.inputs("table"),
    output:
        report(directory(DRAFTS["table"]), patterns=["tables/{table}.tsv"], category="{name}"),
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
