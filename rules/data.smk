rule download:
    """Fetch one file and verify its checksum."""
    output:
        "results/cache/downloads/{name}",
    log:
        "results/logs/download/{name}.log",
    priority: EARLY
    localrule: True
    params:
        job=plan.job_file("download"),
    shell:
        "{probeline_scripts}/download.py {params.job:q} {log:q}"


rule export:
    """Write a Hugging Face dataset as JSON Lines."""
    output:
        "results/cache/exports/{name}.jsonl",
    log:
        "results/logs/export/{name}.log",
    priority: EARLY
    localrule: True
    params:
        job=plan.job_file("export"),
    shell:
        "{probeline_scripts}/export.py {params.job:q} {log:q}"


rule parse:
    """Read one split into its text and its labels. The user's own files enter by their checksums."""
    input:
        files=plan.input("parse", "files"),
    output:
        text="results/cache/data/{name}.text.json",
        labels="results/cache/data/{name}.labels.json",
    log:
        "results/logs/parse/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("parse"),
    params:
        job=plan.job_file("parse"),
    shell:
        "{probeline_scripts}/parse.py {params.job:q} {log:q}"


rule relabel:
    """Map, filter and balance a split's labels, and read its numbers."""
    input:
        labels=plan.input("relabel", "labels"),
        other_splits=plan.input("relabel", "other_splits"),
    output:
        "results/cache/relabelled/{name}.json",
    log:
        "results/logs/relabel/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("relabel"),
    params:
        job=plan.job_file("relabel"),
    shell:
        "{probeline_scripts}/relabel.py {params.job:q} {log:q}"


rule items:
    """Read a diagnostic's items."""
    input:
        files=plan.input("items", "files"),
    output:
        "results/cache/items/{name}.json",
    log:
        "results/logs/items/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("items"),
    params:
        job=plan.job_file("items"),
    shell:
        "{probeline_scripts}/items.py {params.job:q} {log:q}"
