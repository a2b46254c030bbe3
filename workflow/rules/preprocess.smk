PREPROCESS = RUN.stage("preprocess", "features", "{chunk}.chunk")


rule preprocess:
    """Turn one chunk of simulations into features."""
    input:
        ancient(PREPROCESS.inputs),
    output:
        PREPROCESS.output,
    log:
        PREPROCESS.log,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=PREPROCESS.mem_mb,
        runtime=PREPROCESS.runtime,
    shell:
        PREPROCESS.shell
