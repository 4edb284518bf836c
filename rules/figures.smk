rule figures:
    """An experiment's figures, from its table alone."""
    input:
        plan.inputs("figures"),
    output:
        report(directory(DRAFTS["figures"]), patterns=["figures/{experiment}/{figure}.png"], category="{name}"),
    log:
        "results/logs/{study}/figures/{name}.log",
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("figures"),
    params:
        job=plan.job_file("figures"),
    shell:
        "{probeline_scripts}/figures.py {params.job:q} {log:q}"


rule report:
    """The study's page and its LaTeX, from its tables and figures."""
    input:
        plan.inputs("report"),
    output:
        report(directory(DRAFTS["report"]), patterns=["{page}.html"], category="report"),
    log:
        "results/logs/{study}/report/report.log",
    resources:
        **plan.resources.of("report"),
    params:
        job=plan.job_file("report"),
    shell:
        "{probeline_scripts}/report.py {params.job:q} {log:q}"
