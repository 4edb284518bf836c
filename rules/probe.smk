rule probe:
    """Fit one probe and its control task for one property, at each layer."""
    input:
        job=plan.job_file("probe"),
        dumps=plan.input("probe", "dumps"),
        labels=plan.input("probe", "labels"),
        seen=plan.input("probe", "seen"),
    output:
        "results/cache/probes/{name}.h5",
    log:
        "results/logs/probe/{name}.log",
    benchmark:
        "results/logs/probe/{name}.tsv"
    wildcard_constraints:
        name=r"[^/]+-[0-9a-f]{16}",  # the folder also holds the structural probes
    threads: plan.resources.threads("probe")
    resources:
        **plan.resources.of("probe"),
    shell:
        "{probeline_scripts}/probe.py {input.job:q} {log:q}"


rule probe_measure:
    """Take one measure of a fitted probe, such as its online code."""
    input:
        job=plan.job_file("probe_measure"),
        dumps=plan.input("probe_measure", "dumps"),
        labels=plan.input("probe_measure", "labels"),
        seen=plan.input("probe_measure", "seen"),
        tuned_on=plan.input("probe_measure", "tuned_on"),
        fit=plan.input("probe_measure", "fit"),
        trained_fit=plan.input("probe_measure", "trained_fit"),
        others=plan.input("probe_measure", "others"),
    output:
        "results/cache/measures/{name}.h5",
    log:
        "results/logs/probe_measure/{name}.log",
    benchmark:
        "results/logs/probe_measure/{name}.tsv"
    wildcard_constraints:
        name=r"[^/]+-[0-9a-f]{16}",  # the folder also holds the measures that need no probe
    threads: plan.resources.threads("probe_measure")
    resources:
        **plan.resources.of("probe_measure"),
    shell:
        "{probeline_scripts}/probe_measure.py {input.job:q} {log:q}"


rule rows_measure:
    """Take one measure of the rows themselves, such as their clusters."""
    input:
        job=plan.job_file("rows_measure"),
        dumps=plan.input("rows_measure", "dumps"),
        labels=plan.input("rows_measure", "labels"),
        seen=plan.input("rows_measure", "seen"),
        tuned_on=plan.input("rows_measure", "tuned_on"),
    output:
        "results/cache/measures/{name}.rows.h5",
    log:
        "results/logs/rows_measure/{name}.log",
    benchmark:
        "results/logs/rows_measure/{name}.tsv"
    threads: plan.resources.threads("rows_measure")
    resources:
        **plan.resources.of("rows_measure"),
    shell:
        "{probeline_scripts}/rows_measure.py {input.job:q} {log:q}"


rule model_measure:
    """Take one measure that runs the model, such as a lens."""
    input:
        job=plan.job_file("model_measure"),
        manifest=plan.input("model_measure", "manifest"),
        texts=plan.input("model_measure", "texts"),
        dumps=plan.input("model_measure", "dumps"),
        labels=plan.input("model_measure", "labels"),
        seen=plan.input("model_measure", "seen"),
        tuned_on=plan.input("model_measure", "tuned_on"),
    output:
        "results/cache/measures/{name}.model.h5",
    log:
        "results/logs/model_measure/{name}.log",
    benchmark:
        "results/logs/model_measure/{name}.tsv"
    threads: plan.resources.threads("model_measure")
    resources:
        **plan.resources.of("model_measure"),
    shell:
        "{probeline_scripts}/model_measure.py {input.job:q} {log:q}"


rule layer_similarity:
    """Compare the layers of two dumps by CKA or RSA."""
    input:
        job=plan.job_file("layer_similarity"),
        dumps=plan.input("layer_similarity", "dumps"),
        labels=plan.input("layer_similarity", "labels"),
    output:
        "results/cache/similarities/{name}.h5",
    log:
        "results/logs/layer_similarity/{name}.log",
    benchmark:
        "results/logs/layer_similarity/{name}.tsv"
    threads: plan.resources.threads("layer_similarity")
    resources:
        **plan.resources.of("layer_similarity"),
    shell:
        "{probeline_scripts}/layer_similarity.py {input.job:q} {log:q}"


rule structural_probe:
    """Fit a structural probe at each layer, and score its trees."""
    input:
        job=plan.job_file("structural_probe"),
        dumps=plan.input("structural_probe", "dumps"),
        labels=plan.input("structural_probe", "labels"),
        seen=plan.input("structural_probe", "seen"),
    output:
        "results/cache/probes/{name}.trees.h5",
    log:
        "results/logs/structural_probe/{name}.log",
    benchmark:
        "results/logs/structural_probe/{name}.tsv"
    threads: plan.resources.threads("structural_probe")
    resources:
        **plan.resources.of("structural_probe"),
    shell:
        "{probeline_scripts}/structural_probe.py {input.job:q} {log:q}"


rule attention_heads:
    """Score each attention head as a parser."""
    input:
        job=plan.job_file("attention_heads"),
        manifest=plan.input("attention_heads", "manifest"),
        texts=plan.input("attention_heads", "texts"),
        labels=plan.input("attention_heads", "labels"),
        seen=plan.input("attention_heads", "seen"),
    output:
        "results/cache/attention/{name}.h5",
    log:
        "results/logs/attention_heads/{name}.log",
    benchmark:
        "results/logs/attention_heads/{name}.tsv"
    threads: plan.resources.threads("attention_heads")
    resources:
        **plan.resources.of("attention_heads"),
    shell:
        "{probeline_scripts}/attention_heads.py {input.job:q} {log:q}"


rule perturbed_masking:
    """Decode trees from how far masking one word moves another."""
    input:
        job=plan.job_file("perturbed_masking"),
        manifest=plan.input("perturbed_masking", "manifest"),
        texts=plan.input("perturbed_masking", "texts"),
        labels=plan.input("perturbed_masking", "labels"),
        seen=plan.input("perturbed_masking", "seen"),
    output:
        "results/cache/perturbed_masking/{name}.h5",
    log:
        "results/logs/perturbed_masking/{name}.log",
    benchmark:
        "results/logs/perturbed_masking/{name}.tsv"
    threads: plan.resources.threads("perturbed_masking")
    resources:
        **plan.resources.of("perturbed_masking"),
    shell:
        "{probeline_scripts}/perturbed_masking.py {input.job:q} {log:q}"
