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


if RUN.export:

    rule export:
        """Write the simulations to the folder of `coalforge simulate`. It names no output, which Snakemake would delete."""
        localrule: True
        input:
            ancient(RUN.to_export()),
        conda:
            ENVIRONMENT
        shell:
            RUN.command("export") + " " + str(RUN.export_plan)
