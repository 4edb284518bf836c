# probeline: from one YAML study to tables, figures and a report. Start with README.md.

from probeline.plan.graph import DRAFTS, OUTPUTS
from probeline.plan.workflow import EARLY, plan_study

plan = plan_study(workflow)


wildcard_constraints:
    name=r"[^/]+",
    study=plan.study_pattern,


rule all:
    input:
        *plan.disk_check,
        *plan.drafts,
    message:
        f"The whole study, with its report {plan.report}"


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
include: "rules/results.smk"


onsuccess:
    plan.announce_report()
