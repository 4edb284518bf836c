# probeline: from one YAML study to tables, figures and a report. Start with README.md.

from probeline.kinds.parts import KINDS
from probeline.study.workflow import EARLY, plan_study

plan = plan_study(workflow)


wildcard_constraints:
    name=r"[^/]+",
    study=plan.study_pattern,


rule all:
    input:
        plan.targets.for_study,
    message:
        f"The whole study, with its report {plan.report}"


include: "rules/preparation.smk"
include: "rules/data.smk"
include: "rules/models.smk"
include: "rules/activations.smk"


for kind in KINDS:

    include: f"rules/{kind}.smk"


include: "rules/results.smk"


onstart:
    plan.begin()


onsuccess:
    plan.announce_report()
