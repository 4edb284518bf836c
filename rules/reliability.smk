rule yardstick:
    """One model's loss on held-out text."""
    input:
        plan.inputs("yardstick"),
    output:
        OUTPUTS["yardstick"]["loss"],
    log:
        "results/logs/yardstick/{name}.log",
    threads: plan.resources.threads("yardstick")
    resources:
        **plan.resources.of("yardstick"),
    params:
        job=plan.job_file("yardstick"),
    shell:
        "{probeline_scripts}/yardstick.py {params.job:q} {log:q}"
