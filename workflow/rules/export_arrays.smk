EXPORT_ARRAYS = RUN.stage("export_arrays", "arrays", "{chunk}")


rule export_arrays:
    """Write one chunk of simulations as arrays for other programs."""
    input:
        ancient(EXPORT_ARRAYS.inputs),
    output:
        directory(EXPORT_ARRAYS.output),
    log:
        EXPORT_ARRAYS.log,
    conda:
        ENVIRONMENT
    resources:
        mem_mb=EXPORT_ARRAYS.mem_mb,
        runtime=EXPORT_ARRAYS.runtime,
    shell:
        EXPORT_ARRAYS.shell


if RUN.arrays:

    rule gather_arrays:
        """Link all chunks of arrays into results/<name>/arrays/."""
        localrule: True
        input:
            ancient(RUN.arrays),
        output:
            RUN.gathered(),
        conda:
            ENVIRONMENT
        shell:
            RUN.command("gather_arrays") + " {output:q} " + str(RUN.arrays_list)
