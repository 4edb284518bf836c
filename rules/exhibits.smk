rule exhibit_table:
    """One table for a paper, as TSV and LaTeX."""
    input:
        plan.inputs("exhibit_table"),
    output:
        directory(DRAFTS["exhibit_table"]),
    log:
        "results/logs/{study}/exhibit_table/{name}.log",
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("exhibit_table"),
    params:
        job=plan.job_file("exhibit_table"),
    shell:
        "{probeline_scripts}/exhibit_table.py {params.job:q} {log:q}"


rule exhibit_figure:
    """One figure for a paper, with its data."""
    input:
        plan.inputs("exhibit_figure"),
    output:
        directory(DRAFTS["exhibit_figure"]),
    log:
        "results/logs/{study}/exhibit_figure/{name}.log",
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("exhibit_figure"),
    params:
        job=plan.job_file("exhibit_figure"),
    shell:
        "{probeline_scripts}/exhibit_figure.py {params.job:q} {log:q}"


for target, draft in plan.exhibits.items():

    rule:
        name:
            target
        input:
            draft,
