# Snakemake deletes a job's outputs before it runs, and users keep files of their own in results/{study}/.
# So the output of these rules is a draft, which the job copies there when it is whole.


rule table:
    """Write results/{study}/tables/{name}.tsv, with the experiment's per-item files and provenance."""
    input:
        checks=plan.input("table", "checks"),
        manifests=plan.input("table", "manifests"),
        labels=plan.input("table", "labels"),
        item_files=plan.input("table", "item_files"),
        results=plan.input("table", "results"),
        tables=plan.input("table", "tables"),
        stamp=plan.stamp("table"),
    output:
        report(
            directory(".snakemake/probeline/drafts/{study}/table/{name}"),
            patterns=["tables/{table}.tsv"],
            category="{name}",
        ),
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


rule figures:
    """Draw results/{study}/figures/{name}/ from the experiment's table alone."""
    input:
        table=plan.input("figures", "table"),
        stamp=plan.stamp("figures"),
    output:
        report(
            directory(".snakemake/probeline/drafts/{study}/figures/{name}"),
            patterns=["figures/{experiment}/{figure}.png"],
            category="{name}",
        ),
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
    """Write results/{study}/report.html and latex/ from the tables and figures."""
    input:
        tables=plan.input("report", "tables"),
        figures=plan.input("report", "figures"),
        stamp=plan.stamp("report"),
    output:
        report(
            directory(".snakemake/probeline/drafts/{study}/report/report"), patterns=["{page}.html"], category="report"
        ),
    log:
        "results/logs/{study}/report/report.log",
    resources:
        **plan.resources.of("report"),
    params:
        job=plan.job_file("report"),
    shell:
        "{probeline_scripts}/report.py {params.job:q} {log:q}"


rule result_file:
    """A file in the study's folder, as a target. With no action here, Snakemake does not delete it first."""
    input:
        plan.draft_of_file,
    output:
        "results/{study}/{file}",
    wildcard_constraints:
        file=plan.file_pattern,
