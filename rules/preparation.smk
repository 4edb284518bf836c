rule fetch:
    """Bring in all models and data, so that the other jobs need no network."""
    input:
        plan.fetched,


rule check:
    """Refuse a model, a dataset or a method that does not fit an experiment, before any heavy job starts."""
    input:
        job=plan.job_file("check"),
        manifest=plan.input("check", "manifest"),
        labels=plan.input("check", "labels"),
        seen=plan.input("check", "seen"),
        tuned_on=plan.input("check", "tuned_on"),
        item_files=plan.input("check", "item_files"),
        texts=plan.input("check", "texts"),
    output:
        "results/cache/checks/{name}.json",
    log:
        "results/logs/check/{name}.log",
    benchmark:
        "results/logs/check/{name}.tsv"
    priority: EARLY
    resources:
        **plan.resources.of("check"),
    shell:
        "{probeline_scripts}/check.py {input.job:q} {log:q}"


rule overview:
    """Print how the data were read and what the dumps will take, without running a model."""
    input:
        job=plan.job_file("overview"),
        labels=plan.input("overview", "labels"),
        item_files=plan.input("overview", "item_files"),
        texts=plan.input("overview", "texts"),
        checks=plan.input("overview", "checks"),
    log:
        f"results/logs/{plan.study.name}/overview.log",
    localrule: True
    shell:
        "{probeline_scripts}/overview.py {input.job:q} {log:q}"
