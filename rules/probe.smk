rule probe:
    """Fit one probe and its control task for one property, over all its layers."""
    input:
        plan.inputs("probe"),
    output:
        OUTPUTS["probe"]["probe"],
    log:
        "results/logs/probe/{name}.log",
    threads: plan.resources.threads("probe")
    resources:
        **plan.resources.of("probe"),
    params:
        job=plan.job_file("probe"),
    shell:
        "{probeline_scripts}/probe.py {params.job:q} {log:q}"
