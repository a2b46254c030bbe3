SIMULATE = RUN.rule("simulate")


rule simulate:
    """Simulate one chunk of a scenario."""
    input:
        SIMULATE.reads("fit_history", "match_genome", "predict"),
    output:
        "results/store/simulate/{key}/{chunk}.chunk",
    log:
        "results/store/simulate/{key}/logs/{chunk}.log",
    conda:
        ENVIRONMENT
    resources:
        **SIMULATE.resources,
    params:
        command=SIMULATE.command,
    shell:
        "{params.command}"
