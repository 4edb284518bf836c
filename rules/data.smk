rule download:
    """Fetch one file and verify its checksum."""
    input:
        plan.inputs("download"),
    output:
        OUTPUTS["download"]["file"],
    log:
        "results/logs/download/{name}.log",
    priority: EARLY
    localrule: True
    params:
        job=plan.job_file("download"),
    shell:
        "{probeline_scripts}/download.py {params.job:q} {log:q}"


rule parse:
    """Read one split into its text and its labels."""
    input:
        plan.inputs("parse"),
    output:
        OUTPUTS["parse"]["text"],
        OUTPUTS["parse"]["labels"],
    log:
        "results/logs/parse/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("parse"),
    params:
        job=plan.job_file("parse"),
    shell:
        "{probeline_scripts}/parse.py {params.job:q} {log:q}"


rule export:
    """Write a Hugging Face dataset as JSON Lines."""
    input:
        plan.inputs("export"),
    output:
        OUTPUTS["export"]["file"],
    log:
        "results/logs/export/{name}.log",
    priority: EARLY
    localrule: True
    params:
        job=plan.job_file("export"),
    shell:
        "{probeline_scripts}/export.py {params.job:q} {log:q}"


rule relabel:
    """Map, filter and balance a split's labels, and read its numbers."""
    input:
        plan.inputs("relabel"),
    output:
        OUTPUTS["relabel"]["labels"],
    log:
        "results/logs/relabel/{name}.log",
    priority: EARLY
    resources:
        **plan.resources.of("relabel"),
    params:
        job=plan.job_file("relabel"),
    shell:
        "{probeline_scripts}/relabel.py {params.job:q} {log:q}"
