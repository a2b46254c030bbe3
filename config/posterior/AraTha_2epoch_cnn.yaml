# The size and time of a change of size in Arabidopsis, by a convolutional network.
# It needs neither phase nor ancestral alleles. It takes about 4 core-hours.
name: AraTha_2epoch_cnn
task: posterior

simulator:
  class_name: AraTha_2epoch
  samples: {SouthMiddleAtlas: 10}
  sequence_length: 100000
  mutation_rate: 1.5e-8
  recombination_rate: 1.5e-8

processor:
  class_name: cnn_extract
  n_snps: 2000
  maf_thresh: 0

embedding_network:
  class_name: ExchangeableCNN

dataset:
  n_simulations: 12000
  train_ratio: 0.92

training:
  batch_size: 32
  max_epochs: 20
