rule diagnostic:
    """Score one model on one set of items by all its methods, as it is or under one eraser."""
    input:
        job=plan.job_file("diagnostic"),
        manifest=plan.input("diagnostic", "manifest"),
        item_file=plan.input("diagnostic", "item_file"),
        eraser=plan.input("diagnostic", "eraser"),
        seen=plan.input("diagnostic", "seen"),
    output:
        "results/cache/diagnostics/{name}.h5",
    log:
        "results/logs/diagnostic/{name}.log",
    benchmark:
        "results/logs/diagnostic/{name}.tsv"
    threads: plan.resources.threads("diagnostic")
    resources:
        **plan.resources.of("diagnostic"),
    shell:
        "{probeline_scripts}/diagnostic.py {input.job:q} {log:q}"
