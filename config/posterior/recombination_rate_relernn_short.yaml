# recombination_rate_relernn.yaml on 100 kb and fewer simulations: a quick look at what the network learns.
# docs/validation.md gives its accuracy. It takes about 4 core-minutes.
name: recombination_rate_relernn_short
task: posterior

simulator:
  class_name: recombination_rate
  samples: {pop_0: 20}
  sequence_length: 100000
  pop_size: 40000
  recombination_rate: [0, 1e-8]

processor:
  class_name: ReLERNN_processor
  n_snps: 1200

embedding_network:
  class_name: ReLERNN
  shuffle_genotypes: true

dataset:
  n_simulations: 5000
  train_ratio: 0.8

training:
  batch_size: 32
  max_epochs: 10
