READ_VCF = RUN.stage("read_vcf", "genotypes", "{chunk}.chunk")


rule read_vcf:
    """Read one VCF into packed sites. It goes first, so that a fault in the file shows early."""
    output:
        READ_VCF.output,
    log:
        READ_VCF.log,
    conda:
        ENVIRONMENT
    priority: 2
    resources:
        mem_mb=READ_VCF.mem_mb,
        runtime=READ_VCF.runtime,
    shell:
        READ_VCF.shell


EXTRACT = RUN.stage("extract", "windows", "{chunk}.chunk")


rule extract:
    """Turn one share of the VCF's windows into features. The first shows faults early; the others fill idle cores."""
    input:
        ancient(EXTRACT.inputs),
    output:
        EXTRACT.output,
    log:
        EXTRACT.log,
    conda:
        ENVIRONMENT
    priority: lambda wildcards: 1 if wildcards.chunk == "0" else -1
    resources:
        mem_mb=EXTRACT.mem_mb,
        runtime=EXTRACT.runtime,
    shell:
        EXTRACT.shell
