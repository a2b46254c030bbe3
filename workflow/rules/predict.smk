PREDICT = RUN.stage("predict", "predictions", "result")


rule predict:
    """Apply the model to the VCF's windows."""
    input:
        ancient(PREDICT.inputs),
    output:
        directory(PREDICT.output),
    log:
        PREDICT.log,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=PREDICT.mem_mb,
        runtime=PREDICT.runtime,
    shell:
        PREDICT.shell
