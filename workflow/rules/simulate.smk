SIMULATE = RUN.stage("simulate", "simulations", "{chunk}.chunk")


rule simulate:
    """Simulate one chunk of a scenario."""
    output:
        SIMULATE.output,
    log:
        SIMULATE.log,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SIMULATE.mem_mb,
        runtime=SIMULATE.runtime,
    shell:
        SIMULATE.shell
