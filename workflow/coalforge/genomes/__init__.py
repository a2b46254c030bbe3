"""Real genomes: a VCF with its samples, mask and maps, checked, packed once, and cut into windows."""
