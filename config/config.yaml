# The quick start: recombination and mutation rates along a small simulated genome.
# It takes about a minute on two cores. Paths are relative to the working directory.
name: quick_start
seed: 1
task: posterior

simulator:
  class_name: MutRecRate
  samples: {pop: 20}                                # diploids, as many as you take from the VCF
  sequence_length: 100000                           # the length of a window
  pop_size: 10000                                   # a number is fixed
  recombination_rate: {log_uniform: [1e-9, 1e-7]}   # a prior is inferred
  mutation_rate: {log_uniform: [5e-9, 1e-7]}

processor:
  class_name: tskit_windowed_sfs_plus_ld

dataset:
  n_simulations: 6000

prediction:
  vcf: config/data/quick_start.vcf.gz
  truth: config/data/quick_start.truth.tsv          # known here, as the VCF is simulated; leave it out for yours
