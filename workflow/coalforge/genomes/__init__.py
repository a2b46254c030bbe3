"""From VCFs to `Haplotypes`: the choice of samples, the checks, and the windows."""
