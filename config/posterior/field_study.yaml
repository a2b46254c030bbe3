# A population's size from a VCF as they really come: unphased, with missing calls and no ancestral alleles.
# docs/posterior.md arrives at this config step by step. It costs about one CPU-minute.
name: field_study
task: posterior

simulator:
  class_name: MutRecRate
  samples: {pop: 12}
  sequence_length: 30000
  pop_size: {log_uniform: [5000, 200000]}
  mutation_rate: 1e-8                                              # from the literature: only its product with the size shows
  recombination_rate: {log_uniform: [3e-9, 3e-8], infer: false}    # unknown, and not of interest

observation:
  missing_rate: 0.12

processor:
  class_name: tskit_windowed_sfs_plus_ld
  polarised: false
  phased: false

dataset:
  n_simulations: 3000

prediction:
  vcf: config/data/field_study.vcf.gz
  population_map: config/data/field_study.populations.tsv
  population: coast
  accessible: all                                                  # with your own data, a BED of the callable bases
