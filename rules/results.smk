# Snakemake deletes a job's outputs before it runs, and users keep files of their own in results/{study}/.
# So the output of these rules is a draft, which the job copies there when it is whole.


rule table:
    """Write results/{study}/tables/{name}.tsv, with the experiment's per-item files and provenance."""
    input:
        job=plan.job_file("table"),
        checks=plan.input("table", "checks"),
        manifests=plan.input("table", "manifests"),
        labels=plan.input("table", "labels"),
        item_files=plan.input("table", "item_files"),
        results=plan.input("table", "results"),
        tables=plan.input("table", "tables"),
    output:
        report(
            directory(".snakemake/probeline/drafts/{study}/table/{name}"),
            patterns=["tables/{table}.tsv"],
            category="{name}",
        ),
    log:
        "results/logs/{study}/table/{name}.log",
    benchmark:
        "results/logs/{study}/table/{name}.tsv"
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("table"),
    shell:
        "{probeline_scripts}/table.py {input.job:q} {log:q}"


rule figures:
    """Draw results/{study}/figures/{name}/ from the experiment's table alone."""
    input:
        job=plan.job_file("figures"),
        table=plan.input("figures", "table"),
    output:
        report(
            directory(".snakemake/probeline/drafts/{study}/figures/{name}"),
            patterns=["figures/{experiment}/{figure}.png"],
            category="{name}",
        ),
    log:
        "results/logs/{study}/figures/{name}.log",
    benchmark:
        "results/logs/{study}/figures/{name}.tsv"
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("figures"),
    shell:
        "{probeline_scripts}/figures.py {input.job:q} {log:q}"


rule report:
    """Write results/{study}/report.html and latex/ from the tables and figures."""
    input:
        job=plan.job_file("report"),
        tables=plan.input("report", "tables"),
        figures=plan.input("report", "figures"),
    output:
        report(
            directory(".snakemake/probeline/drafts/{study}/report/report"), patterns=["{page}.html"], category="report"
        ),
    log:
        "results/logs/{study}/report/report.log",
    benchmark:
        "results/logs/{study}/report/report.tsv"
    resources:
        **plan.resources.of("report"),
    shell:
        "{probeline_scripts}/report.py {input.job:q} {log:q}"


rule exhibit_table:
    """Write results/{study}/exhibits/{name}.tsv and .tex: one table for a paper."""
    input:
        job=plan.job_file("exhibit_table"),
        tables=plan.input("exhibit_table", "tables"),
    output:
        directory(".snakemake/probeline/drafts/{study}/exhibit_table/{name}"),
    log:
        "results/logs/{study}/exhibit_table/{name}.log",
    benchmark:
        "results/logs/{study}/exhibit_table/{name}.tsv"
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("exhibit_table"),
    shell:
        "{probeline_scripts}/exhibit_table.py {input.job:q} {log:q}"


rule exhibit_figure:
    """Draw results/{study}/exhibits/{name}.pdf and .png: one figure for a paper, with its data and its caption."""
    input:
        job=plan.job_file("exhibit_figure"),
        tables=plan.input("exhibit_figure", "tables"),
    output:
        directory(".snakemake/probeline/drafts/{study}/exhibit_figure/{name}"),
    log:
        "results/logs/{study}/exhibit_figure/{name}.log",
    benchmark:
        "results/logs/{study}/exhibit_figure/{name}.tsv"
    wildcard_constraints:
        name=r"[^/.]+",
    resources:
        **plan.resources.of("exhibit_figure"),
    shell:
        "{probeline_scripts}/exhibit_figure.py {input.job:q} {log:q}"


rule result_file:
    """A file in the study's folder, as a target. With no action here, Snakemake does not delete it first."""
    input:
        plan.targets.for_file,
    output:
        "results/{study}/{file}",
    wildcard_constraints:
        file=plan.targets.file_pattern,


# Each experiment and each exhibit is a target.
for target in plan.targets.named:

    rule:
        name:
            target
        input:
            plan.targets.for_name(target),
