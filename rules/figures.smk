rule figures:
    """An experiment's figures, from its table alone."""
    input:
        plan.inputs("figures"),
    output:
        directory(OUTPUTS["figures"]["folder"]),
    log:
        "results/logs/{study}/figures/{name}.log",
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("figures"),
    params:
        job=plan.job_file("figures"),
    shell:
        "{plan.run}/figures.py {params.job:q} {log:q}"


rule report:
    """The study's page, from its tables and figures."""
    input:
        plan.inputs("report"),
    output:
        OUTPUTS["report"]["page"],
    log:
        "results/logs/{study}/report/{name}.log",
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("report"),
    params:
        job=plan.job_file("report"),
    shell:
        "{plan.run}/report.py {params.job:q} {log:q}"
