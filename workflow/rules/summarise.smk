SUMMARISE = RUN.stage("summarise", "references", "result")


rule summarise:
    """Summarise a sample of the simulations, for real data to be held against."""
    input:
        ancient(SUMMARISE.inputs),
    output:
        directory(SUMMARISE.output),
    log:
        SUMMARISE.log,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SUMMARISE.mem_mb,
        runtime=SUMMARISE.runtime,
    shell:
        SUMMARISE.shell
