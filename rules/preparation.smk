rule fetch:
    """Bring in all models and data, so that the other jobs need no network."""
    input:
        plan.fetched,


rule overview:
    """Print how the data were read and what the dumps will take, without running a model."""
    input:
        plan.inputs("overview"),
    log:
        f"results/logs/{plan.study.name}/overview.log",
    localrule: True
    params:
        job=plan.job_file("overview"),
    shell:
        "{probeline_scripts}/overview.py {params.job:q} {log:q}"
