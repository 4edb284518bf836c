# probeline: from one YAML study to tables, figures and a report. Start with README.md.

from pathlib import Path

from probeline.plan.graph import OUTPUTS
from probeline.plan.workflow import EARLY, plan_study

# A study given with --configfile stands alone: Snakemake would merge it into the default one.
if not workflow.config_settings.configfiles:

    configfile: "config.yaml" if Path("config.yaml").exists() else Path(workflow.basedir, "config.yaml")


plan = plan_study(workflow)


wildcard_constraints:
    name=r"[^/]+",
    study=plan.study_pattern,


rule all:
    input:
        *plan.disk_check,
        plan.report,
        *plan.exhibits.values(),


include: "rules/preparation.smk"
include: "rules/data.smk"
include: "rules/models.smk"
include: "rules/activations.smk"
include: "rules/probe.smk"
include: "rules/amnesic.smk"
include: "rules/diagnostics.smk"
include: "rules/reliability.smk"
include: "rules/tables.smk"
include: "rules/figures.smk"
include: "rules/exhibits.smk"


onsuccess:
    plan.announce_report()


onerror:
    plan.announce_errors()
