# The recombination rate of each window in a population of known size, by a recurrent network.
# It needs phase and ancestral alleles. It takes about 15 core-minutes.
name: recombination_rate_relernn
task: posterior

simulator:
  class_name: recombination_rate
  samples: {pop_0: 20}
  sequence_length: 500000
  pop_size: 40000
  recombination_rate: [0, 1e-8]

processor:
  class_name: ReLERNN_processor
  n_snps: 2000

embedding_network:
  class_name: ReLERNN
  shuffle_genotypes: true

dataset:
  n_simulations: 7000
  train_ratio: 0.86

training:
  batch_size: 32
  max_epochs: 20
