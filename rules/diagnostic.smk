rule diagnostic:
    """Score one model on one set of items by all its methods, as it is or under one eraser."""
    input:
        manifest=plan.input("diagnostic", "manifest"),
        item_file=plan.input("diagnostic", "item_file"),
        eraser=plan.input("diagnostic", "eraser"),
        seen=plan.input("diagnostic", "seen"),
    output:
        "results/cache/diagnostics/{name}.h5",
    log:
        "results/logs/diagnostic/{name}.log",
    threads: plan.resources.threads("diagnostic")
    resources:
        **plan.resources.of("diagnostic"),
    params:
        job=plan.job_file("diagnostic"),
    shell:
        "{probeline_scripts}/diagnostic.py {params.job:q} {log:q}"
