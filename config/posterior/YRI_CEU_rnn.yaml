# Sizes, times and migration in a split of two human populations, by a recurrent network.
# It needs ancestral alleles, but no phase. It takes about 3 core-hours.
name: YRI_CEU_rnn
task: posterior

simulator:
  class_name: YRI_CEU
  samples: {YRI: 10, CEU: 10}
  sequence_length: 1000000

processor:
  class_name: genotypes_and_distances
  max_snps: 20000

embedding_network:
  class_name: RNN

dataset:
  n_simulations: 7000
  train_ratio: 0.86

training:
  batch_size: 32
  max_epochs: 20
