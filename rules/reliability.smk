rule yardstick:
    """Measure one model's loss on held-out text."""
    input:
        job=plan.job_file("yardstick"),
        manifest=plan.input("yardstick", "manifest"),
        text=plan.input("yardstick", "text"),
        labels=plan.input("yardstick", "labels"),
        seen=plan.input("yardstick", "seen"),
    output:
        "results/cache/losses/{name}.h5",
    log:
        "results/logs/yardstick/{name}.log",
    benchmark:
        "results/logs/yardstick/{name}.tsv"
    threads: plan.resources.threads("yardstick")
    resources:
        **plan.resources.of("yardstick"),
    shell:
        "{probeline_scripts}/yardstick.py {input.job:q} {log:q}"
