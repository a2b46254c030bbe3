# The sizes of one population in three epochs, by SPIDNA.
# It needs phase and ancestral alleles. It takes about 1 core-hour.
name: variable_popnSize_spidna
task: posterior

simulator:
  class_name: VariablePopulationSize
  samples: {pop: 10}
  sequence_length: 1000000
  num_time_windows: 3

processor:
  class_name: SPIDNA_processor
  n_snps: 2000
  maf: 0                  # singletons carry most of what is known of the recent size

embedding_network:
  class_name: SPIDNA_embedding_network
  num_block: 6
  num_feature: 10

dataset:
  n_simulations: 12000
  train_ratio: 0.92

training:
  batch_size: 32
  max_epochs: 20
