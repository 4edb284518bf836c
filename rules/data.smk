rule download:
    """Fetch one file and verify its checksum."""
    input:
        job=plan.job_file("download"),
    output:
        "results/cache/downloads/{name}",
    log:
        "results/logs/download/{name}.log",
    benchmark:
        "results/logs/download/{name}.tsv"
    priority: EARLY
    localrule: True
    shell:
        "{probeline_scripts}/download.py {input.job:q} {log:q}"


rule export:
    """Write a Hugging Face dataset as JSON Lines."""
    input:
        job=plan.job_file("export"),
    output:
        "results/cache/exports/{name}.jsonl",
    log:
        "results/logs/export/{name}.log",
    benchmark:
        "results/logs/export/{name}.tsv"
    priority: EARLY
    localrule: True
    shell:
        "{probeline_scripts}/export.py {input.job:q} {log:q}"


rule parse:
    """Read one split into its text and its labels. The user's own files enter by their checksums."""
    input:
        job=plan.job_file("parse"),
        files=plan.input("parse", "files"),
    output:
        text="results/cache/data/{name}.text.json",
        labels="results/cache/data/{name}.labels.json",
    log:
        "results/logs/parse/{name}.log",
    benchmark:
        "results/logs/parse/{name}.tsv"
    priority: EARLY
    resources:
        **plan.resources.of("parse"),
    shell:
        "{probeline_scripts}/parse.py {input.job:q} {log:q}"


rule relabel:
    """Map, filter and balance a split's labels, and read its numbers."""
    input:
        job=plan.job_file("relabel"),
        labels=plan.input("relabel", "labels"),
        other_splits=plan.input("relabel", "other_splits"),
    output:
        "results/cache/relabelled/{name}.json",
    log:
        "results/logs/relabel/{name}.log",
    benchmark:
        "results/logs/relabel/{name}.tsv"
    priority: EARLY
    resources:
        **plan.resources.of("relabel"),
    shell:
        "{probeline_scripts}/relabel.py {input.job:q} {log:q}"


rule items:
    """Read a diagnostic's items."""
    input:
        job=plan.job_file("items"),
        files=plan.input("items", "files"),
    output:
        "results/cache/items/{name}.json",
    log:
        "results/logs/items/{name}.log",
    benchmark:
        "results/logs/items/{name}.tsv"
    priority: EARLY
    resources:
        **plan.resources.of("items"),
    shell:
        "{probeline_scripts}/items.py {input.job:q} {log:q}"
