EVALUATE = RUN.stage("evaluate", "evaluations", "result")


rule evaluate:
    """Score the model on the test split."""
    input:
        ancient(EVALUATE.inputs),
    output:
        directory(EVALUATE.output),
    log:
        EVALUATE.log,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=EVALUATE.mem_mb,
        runtime=EVALUATE.runtime,
    shell:
        EVALUATE.shell
