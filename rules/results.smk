rule result_file:
    """A file in the study's folder, as a target. With no action here, Snakemake does not delete it first."""
    input:
        plan.draft_of_file,
    output:
        "results/{study}/{file}",
    wildcard_constraints:
        file=plan.file_pattern,
