SUMMARISE = RUN.stage("summarise", "references", "result")


rule summarise:
    """Summarise a sample of the simulations, for real data to be held against. Training does not wait for it."""
    input:
        ancient(SUMMARISE.inputs),
    output:
        directory(SUMMARISE.output),
    log:
        SUMMARISE.log,
    conda:
        ENVIRONMENT
    priority: -1
    resources:
        mem_mb=SUMMARISE.mem_mb,
        runtime=SUMMARISE.runtime,
    shell:
        SUMMARISE.shell
