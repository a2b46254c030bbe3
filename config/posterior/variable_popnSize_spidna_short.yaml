# variable_popnSize_spidna.yaml on 400 kb and fewer simulations: a quick look at what the network learns.
# docs/validation.md gives its accuracy. It takes about 5 core-minutes.
name: variable_popnSize_spidna_short
task: posterior

simulator:
  class_name: VariablePopulationSize
  samples: {pop: 10}
  sequence_length: 400000
  num_time_windows: 3

processor:
  class_name: SPIDNA_processor
  n_snps: 1000
  maf: 0                  # singletons carry most of what is known of the recent size

embedding_network:
  class_name: SPIDNA_embedding_network
  num_block: 6
  num_feature: 10

dataset:
  n_simulations: 5000
  train_ratio: 0.8

training:
  batch_size: 32
  max_epochs: 12
