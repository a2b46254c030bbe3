# Recombination and mutation rates in windows of 500 kb, for 20 diploids from a population of 10,000.
# It costs about 8 CPU-minutes. Add a `prediction` block, or use `coalforge predict`, for your own VCF.
name: mutrecrate
task: posterior

simulator:
  class_name: MutRecRate
  samples: {pop: 20}
  sequence_length: 500000
  pop_size: 10000
  # Under a log-uniform prior, low rates are learnt as well as high ones.
  recombination_rate: {log_uniform: [1e-9, 1e-7]}
  mutation_rate: {log_uniform: [1e-9, 1e-7]}

processor:
  class_name: tskit_windowed_sfs_plus_ld

dataset:
  n_simulations: 7000
  train_ratio: 0.84
