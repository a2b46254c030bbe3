"""Statistics of haplotypes."""
