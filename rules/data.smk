rule download:
    """Fetch one file and verify its checksum."""
    input:
        plan.inputs("download"),
    output:
        OUTPUTS["download"]["file"],
    log:
        "results/logs/download/{name}.log",
    priority: EARLY
    params:
        job=plan.job_file("download"),
    shell:
        "{plan.run}/download.py {params.job:q} {log:q}"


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
    params:
        job=plan.job_file("parse"),
    shell:
        "{plan.run}/parse.py {params.job:q} {log:q}"
