"""Simulate, make features, train, and predict on a VCF. Choose the experiment with --configfile."""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    localrule: True
    input:
        [goal.declared() for goal in RUN.goals.values()],


for rules_file in sorted(RUN.root.glob("workflow/rules/*.smk")):
    if rules_file.name != "common.smk":

        include: rules_file


# A workflow that imports this one keeps its own hooks.
if Path(workflow.main_snakefile).resolve() == (RUN.root / "Snakefile").resolve() and PUBLISH.goal:

    onsuccess:
        print(RUN.closing_words(), flush=True)
