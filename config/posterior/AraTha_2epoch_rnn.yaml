# The size and time of a change of size in Arabidopsis, by a recurrent network.
# It needs ancestral alleles, but no phase. It takes about 2 core-hours.
name: AraTha_2epoch_rnn
task: posterior

simulator:
  class_name: AraTha_2epoch
  samples: {SouthMiddleAtlas: 10}
  sequence_length: 100000
  mutation_rate: 1.5e-8
  recombination_rate: 1.5e-8

processor:
  class_name: genotypes_and_distances
  max_snps: 2000

embedding_network:
  class_name: RNN

dataset:
  n_simulations: 12000
  train_ratio: 0.92

training:
  batch_size: 32
  max_epochs: 20
